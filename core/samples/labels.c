/* Tells the forms of labels apart, and reads classes from an array or from the names of subfolders.
 */
#include "core/formats/atomic-file.h"
#include "core/formats/text-file.h"
#include "core/samples/boxes/box-labels-private.h"

#include <glib/gi18n-lib.h>
#include <math.h>

#define MAX_NAMED_CLASS 1000000

static const QsArray *
choose_array(const QsSamples *samples, const GPtrArray *arrays)
{
  static const char *const names[] = {"labels", "label", "y", "targets", "target"};
  const QsArray *found = NULL;

  if (arrays->len == 1)
    return g_ptr_array_index(arrays, 0);
  for (gsize i = 0; !found && i < G_N_ELEMENTS(names); i++)
    found = qs_array_find(arrays, names[i]);
  if (found)
    return found;
  for (guint i = 0; i < arrays->len; i++) {
    const QsArray *array = g_ptr_array_index(arrays, i);
    if (array->problem || !qs_shape_equal(&array->type.shape, &QS_SHAPE(samples->count)))
      continue;
    if (found)
      return NULL;
    found = array;
  }
  return found;
}

/* Returns: the class that a row of one number, or a one-hot row, stands for; else NaN */
static double
decode_row(const QsTensor *row)
{
  double label = NAN;
  if (row->count == 1)
    return qs_tensor_get(row, 0);
  for (gsize i = 0; i < row->count; i++) {
    double number = qs_tensor_get(row, i);
    if (number != 0 && (number != 1 || !isnan(label)))
      return NAN;
    if (number == 1)
      label = (double)i;
  }
  return label;
}

static gboolean
read_array(const QsSamples *samples, const QsArray *array, GArray *labels, GError **error)
{
  const QsShape *shape = &array->type.shape;
  gint64 total = qs_shape_count(shape);
  gint64 count = total == samples->count || shape->rank == 0 ? total : shape->dims[0];
  g_autoptr(QsArrayStream) stream = qs_array_stream_new(array, error);
  g_autofree char *subject = qs_array_describe(array);
  if (!stream || !qs_labels_check_count(samples, array->path, count, error))
    return FALSE;

  for (guint i = 0; i < samples->count; i++) {
    g_autoptr(QsTensor) row = qs_array_stream_read(stream, &QS_SHAPE(total / count), error);
    if (!row)
      return FALSE;
    double label = decode_row(row);
    if (row->count != 1 && isnan(label))
      qs_set_error(error, QS_ERROR_DATA,
                   _("A label is one number, or a row of zeros with a single 1."));
    else if (qs_labels_add(samples, labels, label, error))
      continue;
    g_prefix_error(error, _("%s, at [%u]: "), subject, i);
    return FALSE;
  }
  return TRUE;
}

static gboolean
read_file(const QsSamples *samples, const char *path, GArray *labels, GError **error)
{
  g_autoptr(GPtrArray) arrays = qs_array_list_new();
  gboolean is_array = qs_is_array_name(path);
  if (!qs_array_list(path, arrays, is_array ? error : NULL))
    return !is_array && qs_labels_read_text(samples, path, labels, error);

  const QsArray *array = choose_array(samples, arrays);
  if (!array)
    qs_set_error(error, QS_ERROR_DATA, _("“%s” has no array called “labels”."), path);
  return array && read_array(samples, array, labels, error);
}

/* Names that are all numbers are those numbers; others count in the order of their bytes. */
static gboolean
read_subfolders(const QsSamples *samples, GArray *labels, GError **error)
{
  g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  gboolean are_numbers = TRUE;
  guint n_names = 0;

  for (guint i = 0; i < samples->sets->len; i++) {
    char *name = qs_sample_set_dup_class(g_ptr_array_index(samples->sets, i));
    if (name) {
      are_numbers &= g_ascii_string_to_unsigned(name, 10, 0, G_MAXINT, NULL, NULL);
      g_hash_table_add(numbers, name);
    }
  }
  g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(numbers), (GCompareFunc)strcmp);
  for (const GList *name = names; name; name = name->next, n_names++)
    g_hash_table_insert(
        numbers, g_strdup(name->data),
        GUINT_TO_POINTER(are_numbers ? g_ascii_strtoull(name->data, NULL, 10) : n_names));

  /* With a class missing, every later one would get the wrong number. */
  if (!are_numbers && samples->n_classes > 0 && n_names != samples->n_classes)
    return QS_FAIL(
        error, QS_ERROR_DATA,
        _("“%s” has samples in %u subfolders, but the model has %lld classes. Name the "
          "subfolders by number, or give as labels a text file with a class on each line."),
        samples->path, n_names, (long long)samples->n_classes);
  return qs_labels_by_class(samples, numbers, labels, error);
}

GArray *
qs_labels_read(const QsSamples *samples, const char *path, GError **error)
{
  g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(guint));
  gboolean ok = FALSE;

  if (!g_file_test(path, G_FILE_TEST_IS_DIR))
    ok = read_file(samples, path, labels, error);
  else if (qs_is_same_file(path, samples->path))
    ok = read_subfolders(samples, labels, error);
  else
    qs_set_error(error, QS_ERROR_DATA,
                 _("The folder “%s” can give labels only to the samples in it."), path);
  return ok ? g_steal_pointer(&labels) : NULL;
}

GPtrArray *
qs_samples_list_class_names(const QsSamples *samples)
{
  if (samples->notes->class_names->len > 0)
    return g_ptr_array_ref(samples->notes->class_names);

  g_autoptr(QsJsonDocument) settings = qs_samples_read_settings(samples, "config.json");
  const QsJsonValue *listed = qs_settings_member(settings, "id2label");
  GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
  QS_FOR_EACH_JSON(name, listed)
  {
    guint64 number;
    if (!name->key || !qs_json_is(name, QS_JSON_STRING) ||
        !g_ascii_string_to_unsigned(name->key, 10, 0, MAX_NAMED_CLASS, &number, NULL))
      continue;
    while (names->len <= number)
      g_ptr_array_add(names, g_strdup(""));
    g_free(names->pdata[number]);
    names->pdata[number] = g_strdup(name->text);
  }
  return names;
}

gboolean
qs_labels_are_boxes(const QsSamples *samples, const char *path)
{
  if (g_file_test(path, G_FILE_TEST_IS_DIR))
    return samples->source->get_frame && samples->n_classes == 0 &&
           (!qs_is_same_file(path, samples->path) || qs_folder_has_yolo_labels(samples, path));
  if (g_ascii_strcasecmp(qs_path_suffix(path), ".json") != 0)
    return FALSE;

  /* A list of classes is JSON too. */
  g_autoptr(GString) text = qs_text_file_read_utf8(path, "", NULL);
  const char *start = text ? qs_text_skip_mark(text->str) : "{";
  return start[strspn(start, " \t\r\n")] == '{' || (*start == '[' && strchr(start, '{'));
}

QsBoxLabels *
qs_labels_read_boxes(const QsSamples *samples, const char *path, GError **error)
{
  if (!samples->source->get_frame)
    return QS_FAIL_NULL(error, QS_ERROR_DATA,
                        _("The boxes in “%s” are for photos, and “%s” has none."), path,
                        samples->path);

  g_autoptr(QsBoxLabels) labels = qs_box_labels_new(samples, path);
  if (g_file_test(path, G_FILE_TEST_IS_DIR) ? !qs_box_labels_read_yolo(labels, samples, error)
                                            : !qs_box_labels_read_coco(labels, samples, error))
    return NULL;
  if (labels->n_boxes == 0)
    return QS_FAIL_NULL(error, QS_ERROR_DATA, _("“%s” has no box for any of the photos."), path);
  return g_steal_pointer(&labels);
}
