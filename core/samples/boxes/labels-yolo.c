/* Boxes from YOLO's text files: one for each photo, with a line for each object. */
#include "core/formats/text-file.h"
#include "core/graph/text.h"
#include "core/samples/boxes/box-labels-private.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* Annotation tools round, and let a box reach a little over the edge. */
#define SLACK 0.05
#define MAX_SHOWN_BYTES 40

/* Returns: (transfer full) (nullable) */
static char *
find_file(const QsSamples *samples, guint photo, const char *folder)
{
  g_autofree char *name = qs_samples_dup_photo_name(samples, photo);
  g_autoptr(GString) path = g_string_new("/");

  g_string_append_len(path, name, (gssize)(strlen(name) - strlen(qs_path_suffix(name))));
  g_string_append(path, ".txt");

  /* The samples' folder may be the one that holds “images” and “labels”. */
  for (int form = 0; form < 3; form++) {
    if (form > 0)
      g_string_replace(path, form == 1 ? "/images/" : "/labels/", form == 1 ? "/labels/" : "/", 1);
    g_autofree char *whole = g_build_filename(folder, path->str, NULL);
    if (g_file_test(whole, G_FILE_TEST_EXISTS))
      return g_steal_pointer(&whole);
  }
  return NULL;
}

gboolean
qs_folder_has_yolo_labels(const QsSamples *samples, const char *folder)
{
  for (guint i = 0; i < samples->count; i++) {
    g_autofree char *path = find_file(samples, i, folder);
    if (path)
      return TRUE;
  }
  return FALSE;
}

static gboolean
parse_numbers(const char *line, GArray *numbers, GError **error)
{
  g_array_set_size(numbers, 0);
  while (*(line += strspn(line, " \t")) && *line != '#') {
    char *end;
    double number = g_ascii_strtod(line, &end);
    if (end == line || !strchr(" \t", *end) || !isfinite(number)) {
      g_autofree char *word = g_strndup(line, MIN(strcspn(line, " \t"), MAX_SHOWN_BYTES));
      g_autofree char *shown = qs_text_printable(word);
      return QS_FAIL(error, QS_ERROR_DATA,
                     _("“%s” is not a number. Part numbers by spaces, and use decimal points."),
                     shown);
    }
    g_array_append_val(numbers, number);
    line = end;
  }
  return TRUE;
}

static QsBox
surround(const double *points, guint count)
{
  QsBox box = {points[0], points[1], points[0], points[1]};

  for (gsize i = 2; i < count; i += 2)
    box = (QsBox){MIN(box.left, points[i]), MIN(box.top, points[i + 1]), MAX(box.right, points[i]),
                  MAX(box.bottom, points[i + 1])};
  return box;
}

/* Behind the class comes a box, perhaps with a score or key points, or else an outline. */
static gboolean
parse_box(const GArray *line, gboolean has_key_points, QsBox *box, GError **error)
{
  const double *numbers = (const double *)line->data, *place = numbers + 1;
  guint count = line->len - 1;
  gboolean is_outline = count > 5 && !has_key_points;

  if (count < 4 || (is_outline && count % 2))
    return QS_FAIL(error, QS_ERROR_DATA,
                   _("A line has a class, and then a box’s centre, width and height, or the points "
                     "of an outline."));
  if (numbers[0] < 0 || numbers[0] > G_MAXINT || numbers[0] != floor(numbers[0]))
    return QS_FAIL(error, QS_ERROR_DATA, _("A class is a whole number, counted from 0."));
  for (guint i = 0; i < (is_outline ? count : 4); i++)
    if (place[i] < (is_outline || i < 2 ? -SLACK : 0) || place[i] > 1 + SLACK)
      return QS_FAIL(error, QS_ERROR_DATA,
                     _("Places and sizes are shares of the photo’s size, from 0 to 1."));
  *box = is_outline ? surround(place, count)
                    : (QsBox){place[0] - place[2] / 2, place[1] - place[3] / 2,
                              place[0] + place[2] / 2, place[1] + place[3] / 2};
  box->category = (guint)numbers[0];
  return TRUE;
}

gboolean
qs_box_labels_read_yolo_file(QsBoxLabels *labels, guint photo, const char *path,
                             gboolean has_key_points, GError **error)
{
  g_autoptr(GString) text = qs_text_file_read_utf8(path, _("a list of boxes"), error);
  g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(double));
  QsLabelledPhoto *labelled = &g_array_index(labels->photos, QsLabelledPhoto, photo);
  char *rest = text ? (char *)qs_text_skip_mark(text->str) : NULL;
  QsBox box;

  labelled->size[0] = labelled->size[1] = 1;
  for (guint number = 1; rest && *rest; number++) {
    char *line = rest, *end = line + strcspn(line, "\r\n");
    rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
    *end = '\0';
    if (!parse_numbers(line, numbers, error) ||
        (numbers->len > 0 && !(parse_box(numbers, has_key_points, &box, error) &&
                               qs_box_labels_add(labels, photo, box, error)))) {
      g_prefix_error(error, _("“%s”, line %u: "), path, number);
      return FALSE;
    }
  }
  return text != NULL;
}

/* A photo without a file has no objects. */
gboolean
qs_box_labels_read_yolo(QsBoxLabels *labels, const QsSamples *samples, GError **error)
{
  if (!qs_folder_has_yolo_labels(samples, labels->path)) {
    g_autofree char *name = qs_samples_dup_photo_name(samples, 0);
    return QS_FAIL(error, QS_ERROR_DATA,
                   _("The folder “%s” has no text file that is named after a photo, such as “%s”."),
                   labels->path, name);
  }
  for (guint i = 0; i < samples->count; i++) {
    g_autofree char *path = find_file(samples, i, labels->path);
    if (path && !qs_box_labels_read_yolo_file(labels, i, path,
                                              g_str_equal(samples->notes->task, "pose"), error))
      return FALSE;
  }
  return TRUE;
}
