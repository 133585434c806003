/* What the sources share: the sets of samples that they find, and the feeds that those are for. */
#include "core/samples/samples-private.h"

gboolean
qs_dtype_is_plain_number(QsDtype dtype)
{
  guint bits = qs_dtype_bits(dtype);
  return dtype == QS_DTYPE_BOOL || (qs_dtype_is_integer(dtype) && bits >= 8) ||
         (qs_dtype_is_float(dtype) && bits >= 16);
}

gboolean
qs_samples_have_feed(const QsSamples *samples, const char *name)
{
  for (guint i = 0; i < samples->feeds->len; i++)
    if (g_str_equal(qs_samples_feed(samples, i)->name, name))
      return TRUE;
  return FALSE;
}

char *
qs_samples_use_file(QsSamples *samples, QsSampleOption option)
{
  char *path = qs_model_files_find(&samples->places, &samples->options, option);

  samples->digests[option] = path ? qs_file_digest(path) : "none";
  return path;
}

QsSampleSet *
qs_samples_begin_set(QsSamples *samples, const char *path)
{
  const char *name = path + strlen(samples->path);
  QsSampleSet *set = g_new(QsSampleSet, 1);

  *set = (QsSampleSet){.name = g_strdup(name + strspn(name, G_DIR_SEPARATOR_S)),
                       .first = samples->count,
                       .count = 1};
  g_ptr_array_add(samples->sets, set);
  return set;
}

char *
qs_samples_dup_set_path(const QsSamples *samples, guint place)
{
  return g_build_filename(samples->path, ((const QsSampleSet *)samples->sets->pdata[place])->name,
                          NULL);
}

void
qs_sample_set_free(QsSampleSet *set)
{
  g_free(set->name);
  g_free(set);
}

guint
qs_samples_find_set(const QsSamples *samples, guint index)
{
  guint low = 0, high = samples->sets->len;
  while (high - low > 1) {
    guint middle = low + (high - low) / 2;
    if (((const QsSampleSet *)samples->sets->pdata[middle])->first <= index)
      low = middle;
    else
      high = middle;
  }
  return low;
}

char *
qs_sample_set_dup_class(const QsSampleSet *set)
{
  const char *slash = strchr(set->name, G_DIR_SEPARATOR);
  return slash ? g_strndup(set->name, slash - set->name) : NULL;
}

const char *
qs_path_suffix(const char *path)
{
  const char *dot = strrchr(path, '.');
  return dot && !strchr(dot, G_DIR_SEPARATOR) ? dot : "";
}
