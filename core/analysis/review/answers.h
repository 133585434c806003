/* Reads the answers in a model's outputs. */
#pragma once

#include "core/analysis/review/review.h"

typedef struct QsAnswerReader QsAnswerReader;

/* Borrows @judge. Returns: (transfer full) */
QsAnswerReader *qs_answer_reader_new(const QsJudge *judge);
void qs_answer_reader_free(QsAnswerReader *reader);
QsAnswerKind qs_answer_reader_kind(const QsAnswerReader *reader);

/* Fills in the answers of @reviewed, and how they differ. It leaves a decoder's texts open.
 * @sample: with one model, its two lists of outputs are the same one */
gboolean qs_read_answers(QsAnswerReader *reader, const QsJudgedSample *sample,
                         QsReviewedSample *reviewed, GError **error);
/* Runs a decoder on, which takes long. */
gboolean qs_write_answers(const QsAnswerReader *reader, const QsJudgedSample *sample,
                          QsReviewedSample *reviewed, GError **error);
void qs_answer_free(QsAnswer *answer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsAnswerReader, qs_answer_reader_free)
