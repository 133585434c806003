#include "core/samples/audio/sound-file.h"

#include "core/formats/source-file.h"
#include "core/samples/samples-private.h"

#include <glib/gi18n-lib.h>
#include <math.h>
#include <sndfile.h>
#include <soxr.h>

#define CHUNK_FRAMES 4096

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SNDFILE, sf_close)

gboolean
qs_is_sound_name(const char *path)
{
  static const char *const suffixes[] = {QS_SOUND_SUFFIXES, NULL};
  g_autofree char *suffix = g_ascii_strdown(qs_path_suffix(path), -1);

  return *suffix && g_strv_contains(suffixes, suffix + 1);
}

static SNDFILE *
open_sound(const char *path, SF_INFO *info, GError **error)
{
  /* libsndfile keeps the cause of a failure to open in one place for all threads. */
  static GMutex lock;
  g_autoptr(QsSourceFile) source = qs_source_file_open(path, error);
  if (!source)
    return NULL;

  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  SNDFILE *file = sf_open(path, SFM_READ, info);
  const char *kind = file ? NULL : qs_source_file_guess_kind(source);
  if (kind)
    qs_set_error(error, QS_ERROR_FILE, _("“%s” is not %s: it is %s."), path, _("a sound"), kind);
  else if (!file)
    qs_set_error(error, QS_ERROR_FILE, _("Cannot read the sound “%s”: %s"), path,
                 sf_strerror(NULL));
  return file;
}

double
qs_sound_file_seconds(const char *path)
{
  SF_INFO info = {0};
  g_autoptr(SNDFILE) file = open_sound(path, &info, NULL);

  return file ? (double)info.frames / info.samplerate : 0;
}

/* Reads until there are @max_frames or a few more. */
static GArray *
read_mono(SNDFILE *file, int n_channels, double max_frames)
{
  g_autofree float *chunk = g_new(float, (gsize)CHUNK_FRAMES *n_channels);
  GArray *values = g_array_new(FALSE, FALSE, sizeof(float));
  sf_count_t count;

  while (values->len < max_frames && (count = sf_readf_float(file, chunk, CHUNK_FRAMES)) > 0) {
    for (sf_count_t i = 0; i < count; i++) {
      float sum = 0;
      for (int channel = 0; channel < n_channels; channel++)
        sum += chunk[i * n_channels + channel];
      chunk[i] = sum / (float)n_channels;
    }
    g_array_append_vals(values, chunk, (guint)count);
  }
  return values;
}

static GArray *
resample(GArray *values, guint from, guint to, const char *path, GError **error)
{
  if (from == to)
    return g_array_ref(values);

  guint count = (guint)ceil((double)values->len * to / from);
  g_autoptr(GArray) result = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(float)), count);
  soxr_error_t problem = soxr_oneshot(from, to, 1, values->data, values->len, NULL, result->data,
                                      count, NULL, NULL, NULL, NULL);
  if (problem)
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("Cannot read the sound “%s”: %s"), path, problem);
  return g_steal_pointer(&result);
}

GArray *
qs_sound_file_read(const char *path, guint rate, guint max_values, GError **error)
{
  SF_INFO info = {0};
  g_autoptr(SNDFILE) file = open_sound(path, &info, error);
  if (!file)
    return NULL;

  double ratio = (double)info.samplerate / rate, limit = QS_MAX_SOUND_VALUES * MIN(ratio, 1);
  /* A second more keeps the cut from ringing in what is kept. */
  double wanted = max_values ? max_values * ratio + info.samplerate : limit + 1;
  g_autoptr(GArray) values = read_mono(file, info.channels, MIN(wanted, limit + 1));
  if (values->len > limit)
    return QS_FAIL_NULL(error, QS_ERROR_DATA,
                        _("“%s” is longer than %.0f seconds. Cut it into pieces."), path,
                        limit / info.samplerate);
  if (sf_error(file) != SF_ERR_NO_ERROR)
    return QS_FAIL_NULL(error, QS_ERROR_FILE, _("Cannot read the sound “%s”: %s"), path,
                        sf_strerror(file));
  if (values->len == 0)
    return QS_FAIL_NULL(error, QS_ERROR_DATA, _("“%s” holds no sound."), path);
  for (guint i = 0; i < values->len; i++)
    if (!isfinite(g_array_index(values, float, i)))
      return QS_FAIL_NULL(error, QS_ERROR_DATA, _("“%s” holds a value that is not finite."), path);

  GArray *result = resample(values, (guint)info.samplerate, rate, path, error);
  return result && max_values && result->len > max_values ? g_array_set_size(result, max_values)
                                                          : result;
}
