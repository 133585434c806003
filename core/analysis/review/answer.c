/* What all kinds of answers share. */
#include "core/analysis/review/answers-private.h"

#include "core/graph/text.h"

#include <glib/gi18n-lib.h>

char *
qs_answer_reader_name_class(const QsAnswerReader *reader, guint number, const char *fallback)
{
  const char *name =
      number < reader->class_names->len ? reader->class_names->pdata[number] : fallback;

  return name && *name ? qs_text_printable(name) : g_strdup_printf(_("class %u"), number);
}

static void
clear_mention(gpointer mention)
{
  g_free(((QsMention *)mention)->name);
}

QsAnswer *
qs_answer_new(void)
{
  QsAnswer answer = {g_array_new(FALSE, FALSE, sizeof(QsMention))};

  g_array_set_clear_func(answer.mentions, clear_mention);
  return g_memdup2(&answer, sizeof answer);
}

void
qs_answer_add(QsAnswer *answer, char *name, QsBox box, gboolean is_changed)
{
  g_array_append_val(answer->mentions, ((QsMention){name, box, is_changed}));
}

void
qs_answer_free(QsAnswer *answer)
{
  g_array_unref(answer->mentions);
  g_clear_pointer(&answer->picture, qs_image_free);
  g_free(answer->text);
  g_free(answer);
}
