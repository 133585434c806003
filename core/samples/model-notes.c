#include "core/samples/model-notes.h"

#include "core/config/sample-options.h"
#include "core/formats/onnx/onnx.h"

static const char *
look_up(const GPtrArray *entries, const char *key)
{
  for (guint i = 0; entries && i + 1 < entries->len; i += 2)
    if (g_str_equal(entries->pdata[i], key))
      return entries->pdata[i + 1];
  return "";
}

/* They are a list or a dictionary as Python prints it: {0: 'cat', 1: "cat's toy"} */
static void
parse_names(const char *text, GPtrArray *names)
{
  while ((text = strpbrk(text, "'\""))) {
    g_autoptr(GString) name = g_string_new(NULL);
    char quote = *text++;
    for (; *text && *text != quote; text++) {
      text += text[0] == '\\' && text[1];
      g_string_append_c(name, *text);
    }
    text += *text != '\0';
    if (*text != ':')
      g_ptr_array_add(names, g_utf8_make_valid(name->str, -1));
  }
}

static void
parse_size(const char *text, int size[2])
{
  g_autofree QsSampleOptions *options = g_new0(QsSampleOptions, 1);
  double sides[QS_MAX_CHANNELS];

  qs_sample_options_set(options, QS_SAMPLE_CROP, text, NULL);
  guint count = qs_sample_options_numbers(options, QS_SAMPLE_CROP, sides);
  for (guint i = 0; count > 0 && i < 2; i++)
    size[i] = (int)sides[i % count];
}

QsModelNotes *
qs_model_notes_new(const QsModel *model)
{
  g_autoptr(GPtrArray) entries = model ? qs_onnx_list_metadata(model) : NULL;
  QsModelNotes *notes = g_new0(QsModelNotes, 1);

  notes->task = "";
  notes->class_names = g_ptr_array_new_with_free_func(g_free);
  notes->is_ultralytics =
      g_str_equal(look_up(entries, "author"), "Ultralytics") ||
      (*look_up(entries, "names") && (*look_up(entries, "stride") || *look_up(entries, "imgsz")));
  if (!notes->is_ultralytics)
    return notes;

  g_autofree char *description = g_ascii_strdown(look_up(entries, "description"), -1);
  notes->task = g_intern_string(look_up(entries, "task"));
  notes->is_rtdetr = g_str_has_prefix(look_up(entries, "head"), "RTDETR") ||
                     strstr(description, "rtdetr") || strstr(description, "rt-detr");
  parse_size(look_up(entries, "imgsz"), notes->size);
  parse_names(look_up(entries, "names"), notes->class_names);
  return notes;
}

void
qs_model_notes_free(QsModelNotes *notes)
{
  g_ptr_array_unref(notes->class_names);
  g_free(notes);
}
