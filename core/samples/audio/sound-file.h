/* Sounds from WAV, FLAC, Ogg and MP3 files. */
#pragma once

#include "core/graph/job.h"

/* Values of one sound, in its file and once resampled: 70 minutes at 16 kHz. */
#define QS_MAX_SOUND_VALUES (1 << 26)

/* For an array of strings. */
#define QS_SOUND_SUFFIXES "wav", "flac", "ogg", "oga", "opus", "mp3"

gboolean qs_is_sound_name(const char *path);
/* Returns: its length in seconds; 0 if it cannot be read */
double qs_sound_file_seconds(const char *path);
/* The mean of its channels at @rate. @max_values: where it is cut; 0 for nowhere.
 * Returns: (transfer full): of float, from -1 to 1, and at least one */
GArray *qs_sound_file_read(const char *path, guint rate, guint max_values, GError **error);
