/* Our end of the protocol in app/engine/protocol.h. Nothing that an engine sends is trusted. */
#pragma once

#include "app/engine/protocol.h"
#include "core/graph/tensor.h"

/* Bounds on what an engine sends: before its greeting, as a short answer, and as a profile. */
#define QS_MAX_BANNER_BYTES 65536
#define QS_MAX_SHORT_ANSWER_BYTES 65536
#define QS_MAX_STEPS_BYTES (G_GUINT64_CONSTANT(1) << 31)

void qs_fields_add_number(GByteArray *fields, guint64 number);
/* @text: (nullable): NULL is sent as empty */
void qs_fields_add_text(GByteArray *fields, const char *text);
/* @texts: of strings */
void qs_fields_add_texts(GByteArray *fields, const GPtrArray *texts);
/* All but its data. */
void qs_fields_add_tensor_head(GByteArray *fields, const QsTensor *tensor);

/* A frame that has come, and how far it is read. Past its end or a fault, it gives zeros and empty
 * texts, so that one check at the end is enough. */
typedef struct {
  QsFrameType type;
  guint8 *data;
  gsize size;
  gsize offset;
  gboolean is_malformed;
} QsFrame;

/* Fills all of @data. */
typedef gboolean (*QsFrameSource)(gpointer source, void *data, gsize size, GError **error);

/* Fails with G_IO_ERROR_INVALID_DATA on what is no frame or is over @max_size, and with
 * G_IO_ERROR_NOT_SUPPORTED on another version. @is_first: it may follow a login's banner. */
gboolean qs_frame_read(QsFrame *frame, QsFrameSource read, gpointer source, gboolean is_first,
                       guint64 max_size, GError **error);
void qs_frame_clear(QsFrame *frame);

guint64 qs_frame_take_number(QsFrame *frame);
/* Returns: (transfer none): in any encoding */
const char *qs_frame_take_text(QsFrame *frame);
/* Returns: (transfer none): interned and printable */
const char *qs_frame_take_name(QsFrame *frame);
/* Returns: (transfer full) */
GBytes *qs_frame_take_blob(QsFrame *frame);
/* Returns: (transfer full): of QsTensor */
GPtrArray *qs_frame_take_tensors(QsFrame *frame);
/* Takes the rest. Returns: (transfer full): of QsOrtNodeTimes */
GPtrArray *qs_frame_take_rows(QsFrame *frame);

static inline gboolean
qs_frame_is_whole(const QsFrame *frame)
{
  return !frame->is_malformed && frame->offset == frame->size;
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QsFrame, qs_frame_clear)
