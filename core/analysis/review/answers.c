#include "core/analysis/review/answers-private.h"

#include "core/graph/text.h"
#include "core/metrics/continuation.h"
#include "core/metrics/output-roles.h"
#include "core/samples/images/tensor-picture.h"

#include <glib/gi18n-lib.h>
#include <math.h>

#define N_SHOWN_CLASSES 5
#define MAX_WRITTEN_TOKENS 24

static QsAnswerKind
find_kind(QsAnswerReader *reader)
{
  const QsCase *judged = &reader->judge->judged;
  g_autofree char *objection = qs_judge_dup_objection(reader->judge, &qs_metric_map_drop);

  if (!objection)
    return QS_ANSWER_BOXES;
  if (!qs_find_class_output(judged, &reader->classes, NULL))
    return QS_ANSWER_NUMBERS;
  if (qs_samples_kind(judged->samples, 0) != QS_SAMPLE_WHOLE &&
      qs_samples_tokenizer(judged->samples))
    return QS_ANSWER_TEXT;
  return QS_ANSWER_CLASSES;
}

QsAnswerReader *
qs_answer_reader_new(const QsJudge *judge)
{
  QsAnswerReader reader = {judge, .notes = qs_model_notes_new(judge->judged.model),
                           .class_names = qs_samples_list_class_names(judge->judged.samples)};

  reader.kind = find_kind(&reader);
  return g_memdup2(&reader, sizeof reader);
}

void
qs_answer_reader_free(QsAnswerReader *reader)
{
  qs_model_notes_free(reader->notes);
  g_ptr_array_unref(reader->class_names);
  g_free(reader);
}

QsAnswerKind
qs_answer_reader_kind(const QsAnswerReader *reader)
{
  return reader->kind;
}

/* @scores: the logarithms of probabilities, or the chosen class. Returns: with its probability */
static QsBox
find_top(const QsClassRows *rows, const double *scores)
{
  guint top = 0;

  if (rows->output->kind == QS_SCORES_CHOSEN)
    return (QsBox){.score = NAN, .category = (guint)fmin(fmax(scores[0], 0), G_MAXINT)};
  for (guint i = 1; i < rows->n_classes; i++)
    top = scores[i] > scores[top] ? i : top;
  return (QsBox){.score = (float)exp(scores[top]), .category = top};
}

/* Uses @scores up. @other: the class that the first should be */
static void
list_classes(const QsAnswerReader *reader, const QsClassRows *rows, double *scores, guint other,
             QsAnswer *answer)
{
  for (gsize i = 0; i < MIN(rows->n_classes, N_SHOWN_CLASSES); i++) {
    QsBox top = find_top(rows, scores);
    qs_answer_add(answer, qs_answer_reader_name_class(reader, top.category, NULL), top,
                  i == 0 && top.category != other);
    scores[top.category % rows->n_classes] = -INFINITY;
  }
}

static gboolean
next_row(QsClassRows *rows)
{
  if (!qs_class_rows_next(rows))
    return FALSE;
  if (rows->output->kind != QS_SCORES_CHOSEN)
    qs_class_rows_normalize(rows);
  return TRUE;
}

static void
read_decision(const QsAnswerReader *reader, const QsJudgedSample *sample, QsClassRows *rows,
              QsReviewedSample *reviewed)
{
  guint expected = find_top(rows, rows->theirs).category,
        other = find_top(rows, rows->ours).category;

  if (qs_samples_have_labels(sample->samples)) {
    guint label = qs_samples_label(sample->samples, sample->index);
    reviewed->label = qs_answer_new();
    qs_answer_add(reviewed->label, qs_answer_reader_name_class(reader, label, NULL),
                  (QsBox){.score = NAN, .category = label}, FALSE);
    other = reviewed->actual ? other : label;
  }
  list_classes(reader, rows, rows->theirs, other, reviewed->expected);
  if (reviewed->actual)
    list_classes(reader, rows, rows->ours, expected, reviewed->actual);
  reviewed->n_changes = expected != other;
  reviewed->verdict = g_strdup(
      reviewed->actual      ? reviewed->n_changes ? _("Another class") : _("The same class")
           : reviewed->n_changes ? _("Not its label")
                            : g_array_index(reviewed->expected->mentions, QsMention, 0).name);
}

static void
add_tag(const QsAnswerReader *reader, QsAnswer *answer, const char *token, QsBox top,
        gboolean is_changed)
{
  g_autofree char *name = qs_answer_reader_name_class(reader, top.category, NULL);
  g_autofree char *word = qs_text_printable(token);

  qs_answer_add(answer, g_strdup_printf("%s: %s", g_strstrip(word), name), top, is_changed);
}

/* A class for each token. The first class is taken for that of no tag. */
static void
read_tags(const QsAnswerReader *reader, QsClassRows *rows, QsReviewedSample *reviewed)
{
  const GPtrArray *tokens = reviewed->words->tokens;

  for (guint i = 0; i < tokens->len && next_row(rows); i++) {
    QsBox expected = find_top(rows, rows->theirs), actual = find_top(rows, rows->ours);
    gboolean is_changed = expected.category != actual.category;
    reviewed->n_changes += is_changed;
    if (is_changed || expected.category > 0)
      add_tag(reader, reviewed->expected, tokens->pdata[i], expected, is_changed);
    if ((is_changed || expected.category > 0) && reviewed->actual)
      add_tag(reader, reviewed->actual, tokens->pdata[i], actual, is_changed);
  }
  reviewed->verdict = reviewed->n_changes == 0
                          ? g_strdup("")
                          : g_strdup_printf(g_dngettext(GETTEXT_PACKAGE, "%u token changes",
                                                        "%u tokens change", reviewed->n_changes),
                                            reviewed->n_changes);
}

/* Returns: FALSE if they are too many to list, such as those of pixels */
static gboolean
read_classes(const QsAnswerReader *reader, const QsJudgedSample *sample, QsReviewedSample *reviewed)
{
  if (!qs_class_rows_match(sample, &reader->classes))
    return FALSE;

  g_auto(QsClassRows) rows =
      qs_class_rows_open(&reader->classes, sample->feeds, sample->actual, sample->expected);
  if (rows.n_rows == 1 && rows.n_classes > 0 && next_row(&rows))
    read_decision(reader, sample, &rows, reviewed);
  else if (reviewed->words->tokens->len > 0 && rows.n_rows >= reviewed->words->tokens->len)
    read_tags(reader, &rows, reviewed);
  return reviewed->verdict != NULL;
}

static void
draw_numbers(const QsCase *judged, const QsJudgedSample *sample, QsReviewedSample *reviewed)
{
  if (judged->n_outputs == 0)
    return;

  const QsTensor *expected = sample->expected->pdata[judged->outputs[0]];
  reviewed->expected->picture = qs_picture_of_tensor(expected, expected);
  if (reviewed->actual)
    reviewed->actual->picture =
        qs_picture_of_tensor(sample->actual->pdata[judged->outputs[0]], expected);
}

gboolean
qs_read_answers(QsAnswerReader *reader, const QsJudgedSample *sample, QsReviewedSample *reviewed,
                GError **error)
{
  if (reader->kind == QS_ANSWER_BOXES)
    return qs_read_box_answers(reader, sample, reviewed, error);
  reviewed->expected = qs_answer_new();
  reviewed->actual = sample->actual != sample->expected ? qs_answer_new() : NULL;
  if (reader->kind == QS_ANSWER_CLASSES && !read_classes(reader, sample, reviewed))
    reader->kind = QS_ANSWER_NUMBERS;
  if (reader->kind == QS_ANSWER_NUMBERS)
    draw_numbers(&reader->judge->judged, sample, reviewed);
  if (!reviewed->verdict)
    reviewed->verdict = g_strdup("");
  return TRUE;
}

static gboolean
write_text(const QsJudgedSample *sample, const QsWriter *writer, QsRunnable model,
           const GPtrArray *outputs, QsAnswer *answer, GError **error)
{
  g_autoptr(GArray) tokens =
      qs_continue_prompt(writer, model, sample->feeds, outputs, NULL, sample->job, error);

  if (tokens)
    answer->text = qs_tokenizer_decode(qs_samples_tokenizer(sample->samples),
                                       (const gint64 *)tokens->data, tokens->len, TRUE);
  return tokens != NULL;
}

gboolean
qs_write_answers(const QsAnswerReader *reader, const QsJudgedSample *sample,
                 QsReviewedSample *reviewed, GError **error)
{
  g_autoptr(QsDecoder) decoder = qs_decoder_new(reader->judge->judged.model->graph);
  g_autoptr(GArray) end_tokens = qs_samples_list_end_tokens(sample->samples);
  const QsWriter writer = {decoder, end_tokens, MAX_WRITTEN_TOKENS};
  QsAnswer *expected = reviewed->expected, *actual = reviewed->actual;

  if (!write_text(sample, &writer, sample->reference, sample->expected, expected, error) ||
      (actual && !write_text(sample, &writer, sample->model, sample->actual, actual, error)))
    return FALSE;

  const char *same = expected->text, *other = actual ? actual->text : same;
  while (*same && g_utf8_get_char(same) == g_utf8_get_char(other + (same - expected->text)))
    same = g_utf8_next_char(same);
  expected->n_same_bytes = (gsize)(same - expected->text);
  if (!actual)
    return TRUE;
  actual->n_same_bytes = expected->n_same_bytes;
  reviewed->n_changes = !g_str_equal(expected->text, actual->text);
  g_free(reviewed->verdict);
  reviewed->verdict = g_strdup(reviewed->n_changes ? _("Another text") : _("The same text"));
  return TRUE;
}
