/* What an operator's implementation sees of the runtime.
 *
 * An operator is a row in its family's table. Its binder runs once for each plan: it checks all
 * that memory safety depends on, prepares its state, and names the function that runs it. */
#pragma once

#include "core/graph/graph.h"
#include "core/kernels/kernels.h"
#include "core/kernels/parallel.h"

#include <glib/gi18n-lib.h>

/* Element-wise work on fewer elements than this is not worth a second thread. */
#define QS_GRAIN 16384
/* op->in and op->out have at least this many slots, with NULL for the omitted ones. */
#define QS_MIN_SLOTS 10

typedef struct QsBlock QsBlock;
typedef struct QsOperand QsOperand;
typedef struct QsOp QsOp;

/* A tensor as a step reads or writes it. */
struct QsOperand {
  QsDtype dtype;
  QsShape shape; /* as in the graph, whatever the layout */
  gsize count;
  gboolean channels_last; /* never set where both layouts are the same in memory */
  QsTensor *tensor;       /* (nullable), owned: the content of a constant */
  void *data;             /* set once every step is bound */

  /* The planner's. */
  QsBlock *block;
  gboolean is_open;  /* each run gives it a shape, and memory of its own */
  gsize capacity;    /* of that memory, in bytes */
  QsOperand *twin;   /* the same value in the other layout */
  QsOperand *wide;   /* a constant in the type that operators compute in */
  QsOperand *narrow; /* (nullable): the constant that this one was widened from */
};

typedef enum {
  QS_LAYOUT_PLAIN,   /* everything as in ONNX */
  QS_LAYOUT_IMAGE,   /* channels-last: the outputs, and the inputs marked "^" */
  QS_LAYOUT_SHARED,  /* either, but the same for the outputs and all inputs of their rank */
  QS_LAYOUT_STRIDED, /* inputs as they come; plain outputs */
} QsOpLayout;

typedef struct {
  const char *name;
  gboolean (*bind)(QsOp *op);
  /* A letter for each input, then ">" and one for each output. The planner checks the types, and
   * converts to and from those on the right within the step.
   *
   *   f  a float type                 float32
   *   i  an integer type or bool      int64, with the bits of a uint64
   *   n  either of those
   *   d  as f, but float64 stays
   *   w  d or i
   *   x  f or i                       float32
   *   q  int8 or uint8
   *   r  f or q
   *   b  bool
   *   a  any type of up to 8 bytes    int8 or float32, if it has under 8 bits
   *   p  the same, but those stay packed
   *   -  read while planning, with qs_value_data() or qs_value_get_ints(); NULL in op->in
   *   _  only its type and shape matter; NULL in op->in
   *
   * After a letter: "=" has the first input's type, "?" is optional, "*" repeats, "^" see above.
   * "!" is a constant to the binder. Where that or a "-" is fed or computed, the node is planned
   * during the run, and again whenever the content changes. "~" marks an output whose shape only
   * the run can tell; see qs_op_size_output(). */
  const char *signature;
  QsOpLayout layout;
  int variant; /* for the binder */
  /* (nullable): makes this the row for some forms of an operator; its plain row has the rest. */
  gboolean (*applies)(const QsNode *node);
} QsOperator;

/* The type that an operator sees for a letter of its signature; unknown if it takes no @dtype. */
QsDtype qs_working_type(char kind, QsDtype dtype);

struct QsOp {
  const QsNode *node;
  int variant;
  const QsKernels *kernels;
  QsThreads *threads;
  QsOperand **in;
  QsOperand **out;
  guint n_in, n_out; /* the node's slots */

  /* Set by the binder. */
  void (*run)(QsOp *op); /* (nullable) */
  void *state;
  const char *kernel; /* static or interned */

  /* Set by a run that fails: the translated reason. */
  const char *fault;

  /* The planner's. */
  struct QsPlan *plan;
  GError **error;
};

/* Binders return these, which are FALSE. @reason continues "Cannot run node X (Op): ". */
gboolean qs_op_unsupported(const QsOp *op, const char *reason);
gboolean qs_op_too_large(const QsOp *op);
/* For types, shapes or attributes that contradict each other. */
gboolean qs_op_invalid(const QsOp *op);
void qs_node_set_error(const QsNode *node, GError **error, QsError code, const char *reason);

/* Zeroed memory that lives as long as the plan. Fails when there is not enough.
 * Returns: (nullable) (transfer none): 64-byte aligned */
void *qs_op_alloc(QsOp *op, gsize count, gsize size);
/* Sets the function that runs @op, and gives it a zeroed state of a few bytes.
 * @kernel is followed by the kernel set's name if it ends in "_". Returns: (transfer none) */
void *qs_op_start(QsOp *op, const char *kernel, void (*run)(QsOp *op), gsize state_size);
/* Plain memory for the duration of the step. Returns: (nullable) (transfer none) */
QsOperand *qs_op_add_scratch(QsOp *op, QsDtype dtype, QsShape shape);
/* For the run: gives the output in @slot, which is there and marked "~", its shape and count.
 * Returns: (nullable) (transfer none): its data, to be filled; NULL when the run has failed */
void *qs_op_size_output(QsOp *op, guint slot, const QsShape *shape);
/* Shares out the rows of the first output among the threads; @work gets @op as its context. */
void qs_op_run_rows(QsOp *op, gsize row_length, QsWorkFunc *work);
/* Makes the first output another name for the first input. */
gboolean qs_op_alias(QsOp *op);

/* A constant input's bytes, without keeping it loaded. Returns: (nullable) (transfer full) */
void *qs_op_read_constant(QsOp *op, guint slot);
/* The constant scale in @slot, and the zero point after it, of a tensor of type @dtype. */
gboolean qs_op_get_encoding(QsOp *op, guint slot, QsDtype dtype, QsEncoding *encoding);
/* The node's "axis" attribute as an index into @operand's shape; -1 after failing. */
int qs_op_get_axis(const QsOp *op, const QsOperand *operand, gint64 fallback);
/* The place of the string attribute @name among @choices, which are separated by spaces and start
 * with the default; -1 after failing. */
int qs_op_get_choice(const QsOp *op, const char *name, const char *choices);
/* Fails unless the first output has the first input's shape. */
gboolean qs_op_keeps_shape(const QsOp *op);
/* How @op's results become integers of type @dtype, within its clamp_min and clamp_max. */
QsRounding qs_op_get_rounding(const QsOp *op, QsDtype dtype, QsEncoding encoding);
/* The function that the operator @name stands for, with ONNX's default parameters. */
gboolean qs_unary_from_name(const char *name, QsUnary *unary);

/* Whether the int64 numbers of the input in @slot stand for unsigned ones. */
gboolean qs_op_is_uint64(const QsOp *op, guint slot);

/* Bytes of an element. */
static inline gsize
qs_operand_size(const QsOperand *operand)
{
  return qs_dtype_bits(operand->dtype) / 8;
}

/* The elements in the axes from @first up to, but without, @end. */
gsize qs_operand_count(const QsOperand *operand, int first, int end);
/* Whether @operand has as many elements as @shape. */
gboolean qs_operand_has_count(const QsOperand *operand, QsShape shape);
/* For each axis, the distance between neighbours in memory. */
void qs_operand_strides(const QsOperand *operand, gint64 strides[QS_MAX_RANK]);

/* Memory seen from one axis: [outer][length][inner]. */
typedef struct {
  gsize outer, length, inner;
} QsAxisView;

QsAxisView qs_operand_view_axis(const QsOperand *operand, int axis);

/* The first element of one of the outer * inner rows along the axis. */
static inline gsize
qs_axis_row_start(const QsAxisView *axis, gsize row)
{
  return row / axis->inner * axis->length * axis->inner + row % axis->inner;
}

/* Whether channels-last and plain are different orders for @shape. */
gboolean qs_shape_has_two_layouts(const QsShape *shape);
