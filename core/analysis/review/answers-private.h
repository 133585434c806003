#pragma once

#include "core/analysis/review/answers.h"
#include "core/metrics/class-rows.h"
#include "core/samples/model-notes.h"

struct QsAnswerReader {
  const QsJudge *judge;
  QsAnswerKind kind;
  QsModelNotes *notes;
  GPtrArray *class_names;
  QsClassOutput classes; /* for those, and for a text */
};

/* answer.c. Returns: (transfer full) */
QsAnswer *qs_answer_new(void);
/* @name: (transfer full) */
void qs_answer_add(QsAnswer *answer, char *name, QsBox box, gboolean is_changed);
/* @fallback: (nullable). Returns: (transfer full) */
char *qs_answer_reader_name_class(const QsAnswerReader *reader, guint number, const char *fallback);

/* box-answers.c */
gboolean qs_read_box_answers(const QsAnswerReader *reader, const QsJudgedSample *sample,
                             QsReviewedSample *reviewed, GError **error);
