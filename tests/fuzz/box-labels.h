/* What the fuzz targets for the two forms of labelled boxes share. */
#pragma once

#include "core/samples/boxes/box-labels-private.h"

typedef gboolean (*ReadFunc)(QsBoxLabels *labels, const QsSamples *samples, GError **error);

/* Reads @path for two photos, and uses whatever it accepts as the metric does. */
void try_box_labels(const char *path, ReadFunc read);
