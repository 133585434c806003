/* Numbers as a picture for people to look at. Each result is (transfer full), in RGB. */
#pragma once

#include "core/graph/tensor.h"
#include "core/samples/images/image-file.h"

#define QS_MAX_PICTURE_SIDE 640

/* An image as it is, many channels by the strongest one, a row as bars, and else a map of the last
 * two axes.
 * @like: of the same shape, or the tensor itself; its numbers set the range of the colours.
 * Returns: (nullable): NULL without numbers */
QsImage *qs_picture_of_tensor(const QsTensor *tensor, const QsTensor *like);
/* The last axis is time, and the one before it goes up. */
QsImage *qs_picture_of_spectrogram(const QsTensor *tensor);
QsImage *qs_picture_of_waveform(const QsTensor *tensor);
