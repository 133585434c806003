#pragma once

#include "core/graph/bounds.h"
#include "core/graph/dtype.h"

#define QS_RANK_UNKNOWN (-1)
#define QS_DIM_UNKNOWN (-1)

/* A dimension is a size (>= 0), QS_DIM_UNKNOWN, or a symbol (below that). Equal symbols are
 * equal numbers, so dimensions compare with ==. */
typedef struct {
  int rank;
  gint64 dims[QS_MAX_RANK];
} QsShape;

typedef struct {
  QsDtype dtype;
  QsShape shape;
} QsType;

#define QS_SHAPE_UNKNOWN ((QsShape){.rank = QS_RANK_UNKNOWN})
#define QS_SHAPE_SCALAR ((QsShape){.rank = 0})
#define QS_SHAPE(...)                                                                              \
  ((QsShape){.rank = (int)(sizeof((gint64[]){__VA_ARGS__}) / sizeof(gint64)),                      \
             .dims = {__VA_ARGS__}})
#define QS_TYPE_UNKNOWN ((QsType){.dtype = QS_DTYPE_UNKNOWN, .shape = {.rank = QS_RANK_UNKNOWN}})

gint64 qs_dim_from_symbol(const char *symbol);
/* Returns: (nullable): NULL unless @dim is a symbol. */
const char *qs_dim_symbol(gint64 dim);

/* Whether they are known to be equal. */
static inline gboolean
qs_dims_match(gint64 a, gint64 b)
{
  return a == b && a != QS_DIM_UNKNOWN;
}

/* The number of elements; -1 when a dimension is not a size or the product is absurd. */
gint64 qs_shape_count(const QsShape *shape);
/* The same for the dimensions from @first up to, but without, @end. */
gint64 qs_shape_count_range(const QsShape *shape, int first, int end);
gboolean qs_shape_is_static(const QsShape *shape);
gboolean qs_shape_equal(const QsShape *a, const QsShape *b);
/* Whether both could describe one tensor. */
gboolean qs_shape_compatible(const QsShape *a, const QsShape *b);

/* NumPy's rule. Returns FALSE when two sizes disagree. @result may be @a or @b. */
gboolean qs_shape_broadcast(const QsShape *a, const QsShape *b, QsShape *result);

/* Turns a possibly negative axis into an index; -1 when it is out of range. */
int qs_shape_axis(const QsShape *shape, gint64 axis);

/* Each is unknown if @shape is, or if @axis is none of the larger shape's. */
QsShape qs_shape_without_axis(const QsShape *shape, gint64 axis);
QsShape qs_shape_with_axis(const QsShape *shape, gint64 axis, gint64 dim);

/* Returns: (transfer full): "1×3×224×224", "batch×?", "scalar" or "?". */
char *qs_shape_to_string(const QsShape *shape);
/* Returns: (transfer full): "u8 1×3×224×224". */
char *qs_type_to_string(const QsType *type);
/* Reads "1x3x224x224". */
gboolean qs_shape_parse(const char *text, QsShape *shape);
