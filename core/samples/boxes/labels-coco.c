/* Boxes from COCO's JSON: lists of images, categories and annotations. */
#include "core/samples/boxes/box-labels-private.h"

#include <glib/gi18n-lib.h>
#include <math.h>

/* Some tools give images ids that are texts. Returns: (transfer full) (nullable) */
static char *
dup_id(const QsJsonValue *object, const char *key)
{
  const QsJsonValue *id = qs_json_member(object, key);

  return qs_json_is(id, QS_JSON_NUMBER)   ? g_strdup_printf("%.0f", id->number)
         : qs_json_is(id, QS_JSON_STRING) ? g_strdup(id->text)
                                          : NULL;
}

/* Returns: (transfer full): each image by its file, and by the last part of that. What is there
 * twice has NULL. */
static GHashTable *
index_images(const QsJsonValue *images, gboolean is_whole)
{
  GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

  QS_FOR_EACH_JSON(image, images)
  {
    g_autofree char *path =
        g_strdelimit(g_strdup(qs_json_get_string(image, "file_name", "")), "\\", '/');
    char *name = is_whole ? g_strdup(path) : g_path_get_basename(path);
    g_hash_table_insert(index, name, g_hash_table_contains(index, name) ? NULL : (gpointer)image);
  }
  return index;
}

/* @photos: gets each sample's index, by its image's id */
static gboolean
find_photos(QsBoxLabels *labels, const QsSamples *samples, const QsJsonValue *images,
            GHashTable *photos, GError **error)
{
  g_autoptr(GHashTable) by_path = index_images(images, TRUE);
  g_autoptr(GHashTable) by_name = index_images(images, FALSE);

  for (guint i = 0; i < samples->count; i++) {
    g_autofree char *path = qs_samples_dup_photo_name(samples, i);
    g_autofree char *name = g_path_get_basename(path);
    const QsJsonValue *image = g_hash_table_lookup(by_path, path);
    image = image ? image : g_hash_table_lookup(by_name, name);

    char *id = dup_id(image, "id");
    if (!id || !g_hash_table_insert(photos, id, GUINT_TO_POINTER(i + 1)))
      return QS_FAIL(error, QS_ERROR_DATA,
                     g_hash_table_contains(by_name, name)
                         ? _("“%s” has no image with an id of its own for “%s”.")
                         : _("“%s” does not list the photo “%s”."),
                     labels->path, path);
    double *size = g_array_index(labels->photos, QsLabelledPhoto, i).size;
    size[0] = floor(qs_json_get_number(image, "width", 0));
    size[1] = floor(qs_json_get_number(image, "height", 0));
  }
  return TRUE;
}

static gboolean
read_categories(QsBoxLabels *labels, const QsJsonValue *categories, GError **error)
{
  QS_FOR_EACH_JSON(item, categories)
  {
    gint64 id = qs_json_to_count(qs_json_member(item, "id"), G_MAXINT);
    if (id < 0)
      return QS_FAIL(error, QS_ERROR_DATA,
                     _("“%s” has a category whose “id” is not a whole number."), labels->path);
    QsCategory *category = qs_box_labels_get_category(labels, (guint)id);
    g_free(category->name);
    category->name = g_strdup(qs_json_get_string(item, "name", NULL));
  }
  return TRUE;
}

static gboolean
parse_box(const QsJsonValue *annotation, QsBox *box, GError **error)
{
  const QsJsonValue *bbox = qs_json_member(annotation, "bbox");
  const QsJsonValue *crowd = qs_json_member(annotation, "iscrowd");
  gint64 category = qs_json_to_count(qs_json_member(annotation, "category_id"), G_MAXINT);
  double numbers[4];

  for (guint i = 0; i < G_N_ELEMENTS(numbers); i++) {
    const QsJsonValue *item = qs_json_item(bbox, i);
    if (!qs_json_is(item, QS_JSON_NUMBER) || !(fabs(item->number) <= G_MAXINT) ||
        (i >= 2 && item->number < 0) || qs_json_item(bbox, G_N_ELEMENTS(numbers)))
      return QS_FAIL(error, QS_ERROR_DATA, _("“bbox” must be [left, top, width, height]."));
    numbers[i] = item->number;
  }
  if (category < 0)
    return QS_FAIL(error, QS_ERROR_DATA, _("“category_id” must be a whole number."));
  if (crowd && !qs_json_is(crowd, QS_JSON_NUMBER) && !qs_json_is(crowd, QS_JSON_BOOLEAN))
    return QS_FAIL(error, QS_ERROR_DATA, _("“iscrowd” must be 0 or 1."));
  *box = (QsBox){numbers[0],
                 numbers[1],
                 numbers[0] + numbers[2],
                 numbers[1] + numbers[3],
                 .category = (guint)category,
                 .is_crowd = crowd && crowd->number != 0};
  return TRUE;
}

static gboolean
read_annotation(QsBoxLabels *labels, const QsJsonValue *annotation, GHashTable *photos,
                GError **error)
{
  g_autofree char *image = dup_id(annotation, "image_id");
  guint photo = image ? GPOINTER_TO_UINT(g_hash_table_lookup(photos, image)) : 0;
  QsBox box;

  if (!image)
    return QS_FAIL(error, QS_ERROR_DATA, _("“image_id” is missing."));
  return photo == 0 ||
         (parse_box(annotation, &box, error) && qs_box_labels_add(labels, photo - 1, box, error));
}

gboolean
qs_box_labels_read_coco(QsBoxLabels *labels, const QsSamples *samples, GError **error)
{
  g_autoptr(QsJsonDocument) document = qs_json_read(labels->path, _("COCO’s JSON"), error);
  g_autoptr(GHashTable) photos = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  guint index = 0;

  if (!document)
    return FALSE;

  const QsJsonValue *images = qs_json_member(document->root, "images");
  const QsJsonValue *annotations = qs_json_member(document->root, "annotations");
  labels->has_own_ids = TRUE;
  if (!qs_json_is(images, QS_JSON_ARRAY) || !qs_json_is(annotations, QS_JSON_ARRAY))
    return QS_FAIL(error, QS_ERROR_DATA,
                   _("“%s” is not COCO’s JSON, which has lists of “images” and “annotations”."),
                   labels->path);
  if (!find_photos(labels, samples, images, photos, error) ||
      !read_categories(labels, qs_json_member(document->root, "categories"), error))
    return FALSE;
  QS_FOR_EACH_JSON(annotation, annotations)
  {
    if (!read_annotation(labels, annotation, photos, error)) {
      g_prefix_error(error, _("“%s”, annotation %u (counted from 0): "), labels->path, index);
      return FALSE;
    }
    index++;
  }
  return TRUE;
}
