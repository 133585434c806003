/* Whisper's spectrogram. */
#pragma once

#include <glib.h>

typedef struct {
  guint rate;
  guint window, hop; /* in values of the sound; the window has at least 2 */
  guint n_bins, n_frames;
} QsMelSizes;

/* @sound: @count values, after which it is silent. @result: n_bins rows of n_frames */
void qs_log_mel(const QsMelSizes *sizes, const float *sound, gsize count, float *result);
