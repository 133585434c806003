#include "core/samples/model-files.h"

#include "core/formats/source-file.h"

#include <glib/gstdio.h>
#include <stdint.h>

#define CHUNK_BYTES (1 << 20)

/* @neighbour: (nullable). Returns: (transfer full) (nullable) */
static char *
find_beside(const char *neighbour, const char *name, gboolean also_above)
{
  g_autofree char *folder = neighbour ? g_path_get_dirname(neighbour) : NULL;

  for (int is_above = FALSE; folder && is_above <= also_above; is_above++) {
    g_autofree char *path = g_build_filename(folder, is_above ? ".." : "", name, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
      return g_steal_pointer(&path);
  }
  return NULL;
}

/* In a folder of several models, “bert.int8.onnx” has “bert.tokenizer.json”.
 * @model: (nullable). Returns: (transfer full) (nullable) */
static char *
find_named(const char *model, const char *name)
{
  if (!model)
    return NULL;

  g_autofree char *base = g_path_get_basename(model);
  g_autofree char *own_name = g_strdup_printf("%.*s.%s", (int)strcspn(base, "."), base, name);
  char *own = find_beside(model, own_name, FALSE);
  return own ? own : find_beside(model, name, TRUE);
}

/* The float one if it is there, and else the one with the decoder's ending. */
static char *
find_encoder(const char *decoder)
{
  static const char *const names[][2] = {{"decoder_model_merged", "encoder_model"},
                                         {"decoder_with_past_model", "encoder_model"},
                                         {"decoder_model", "encoder_model"},
                                         {"decoder", "encoder"}};
  g_autofree char *base = decoder ? g_path_get_basename(decoder) : NULL;

  for (gsize i = 0; base && i < G_N_ELEMENTS(names); i++) {
    const char *word = strstr(base, names[i][0]);
    for (int keeps_ending = FALSE; word && keeps_ending <= TRUE; keeps_ending++) {
      g_autofree char *name = g_strdup_printf("%.*s%s%s", (int)(word - base), base, names[i][1],
                                              keeps_ending ? word + strlen(names[i][0]) : ".onnx");
      char *path = find_beside(decoder, name, FALSE);
      if (path)
        return path;
    }
  }
  return find_beside(decoder, "encoder_model.onnx", FALSE);
}

static char *
find_usual(const char *model, QsSampleOption option)
{
  return option == QS_SAMPLE_ENCODER
             ? find_encoder(model)
             : find_named(model, option == QS_SAMPLE_TOKENIZER ? "tokenizer.json"
                                                               : "preprocessor_config.json");
}

char *
qs_model_files_find(const QsModelPlaces *places, const QsSampleOptions *options,
                    QsSampleOption option)
{
  char *path =
      *options->text[option] ? g_strdup(options->text[option]) : find_usual(places->model, option);

  return path ? path : find_usual(places->reference, option);
}

QsJsonDocument *
qs_model_files_read_settings(const QsModelPlaces *places, const QsSampleOptions *options,
                             const char *name)
{
  const char *tokenizer = options->text[QS_SAMPLE_TOKENIZER];
  g_autofree char *path = find_named(places->model, name);

  if (!path)
    path = find_named(places->reference, name);
  if (!path && *tokenizer)
    path = find_named(tokenizer, name);
  return path ? qs_json_read(path, "", NULL) : NULL;
}

static const char *
compute_digest(const char *path)
{
  g_autoptr(QsSourceFile) file = qs_source_file_open(path, NULL);
  g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
  g_autofree guchar *chunk = g_malloc(CHUNK_BYTES);

  for (guint64 done = 0; file && done < qs_source_file_size(file); done += CHUNK_BYTES) {
    gsize length = MIN(CHUNK_BYTES, qs_source_file_size(file) - done);
    if (!qs_source_file_read(file, done, chunk, length, NULL))
      return NULL;
    g_checksum_update(sum, chunk, (gssize)length);
  }
  return file ? g_intern_string(g_checksum_get_string(sum)) : NULL;
}

/* It is asked for whenever a config is applied. */
const char *
qs_file_digest(const char *path)
{
  static GData *digests;
  GStatBuf status;

  if (g_stat(path, &status) != 0)
    return NULL;

  g_autofree char *state = g_strdup_printf("%ju %ju %jd %jd.%ld", (uintmax_t)status.st_dev,
                                           (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                                           (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  const char *digest = g_datalist_get_data(&digests, state);
  if (!digest && (digest = compute_digest(path)))
    g_datalist_set_data(&digests, state, (gpointer)digest);
  return digest;
}
