/* A quantized group: DQs, one operator, perhaps a Relu or Clip, and a Q. Every target finds and
 * rewrites groups here, and brings its own conditions. */
#pragma once

#include "core/passes/edit.h"
#include "core/passes/pass.h"

typedef enum {
  QS_FORM_CONV,
  QS_FORM_MATMUL,
  QS_FORM_GEMM,
  QS_FORM_BINARY,
  QS_FORM_UNARY,
  QS_FORM_CONCAT,
  QS_FORM_WHERE,
} QsForm;

#define QS_NO_SLOT G_MAXUINT

typedef enum {
  QS_PART_DATA,
  QS_PART_SCALE,
  QS_PART_ZERO_POINT,
} QsPart;

/* An integer operator, and where it has its inputs. */
typedef struct {
  const char *op;
  QsForm form;
  const char *fused_op;
  const char *fused_domain;
  guint first_operand;
  guint n_operands;   /* 0 for as many as there are inputs for */
  guint bias;         /* or QS_NO_SLOT */
  guint output_scale; /* or QS_NO_SLOT; the zero point follows it */
  /* All data comes first, then all scales, then all zero points. */
  gboolean by_kind;
} QsIntegerForm;

/* Returns: (nullable): NULL when no target has an integer kernel for @node */
const QsIntegerForm *qs_integer_form(const QsNode *node);
/* Returns: (nullable) */
const QsIntegerForm *qs_integer_form_named(const char *fused_op);
guint qs_layout_slot(const QsIntegerForm *layout, guint operand, QsPart part);

typedef struct {
  QsNode *node;
  const QsIntegerForm *form; /* (nullable) */
  gboolean has_weights;      /* the operator multiplies by weights: Conv, MatMul, Gemm */
  /* The slots from @first up to, but without, @end hold the data; a bias is not among them. */
  guint first;
  guint end;
  QsNode *clamp;   /* (nullable): a Relu or Clip that is the node's only consumer */
  QsValue *result; /* of the clamp, or else of the node */
  QsNode *q;       /* (nullable): the result's only consumer */
  QsDecline decline;
} QsGroup;

/* Returns FALSE, with nothing to clear, when no input of @node comes from a DQ. */
gboolean qs_group_init(QsGroup *group, QsNode *node);
void qs_group_clear(QsGroup *group);

/* Makes the group end at its node, without the clamp and the Q. */
void qs_group_leave_out_clamp(QsGroup *group);
/* Returns: (nullable) */
QsNode *qs_group_dq(const QsGroup *group, guint slot);
/* The integers that input @slot comes from. */
QsValue *qs_group_integers(const QsGroup *group, guint slot);

/* Adds @culprit (nullable) to the group's decline. Returns: FALSE */
gboolean qs_group_decline(QsGroup *group, QsDeclineReason reason, const QsValue *culprit);
void qs_group_log(const QsGroup *group, const QsPassContext *context);

/* Each of these checks returns FALSE after declining. */

/* Every data input comes from a DQ, and the scales are float32. */
gboolean qs_group_check_inputs(QsGroup *group);
/* There is a Q. */
gboolean qs_group_check_output(QsGroup *group);
/* Data and result are 8 bits wide. */
gboolean qs_group_check_widths(QsGroup *group);
/* One constant scale for each activation; for weights, one or one for each output channel. */
gboolean qs_group_check_params(QsGroup *group);
/* The bias is absent, or int32 with zero point 0 and, within the tolerances, the scale of the
 * products. */
gboolean qs_group_has_integer_bias(const QsGroup *group, double absolute, double relative);

/* Turns the group into its integer operator. @bias: (nullable): int32 or float32 */
void qs_group_fuse(QsGroup *group, QsValue *bias);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QsGroup, qs_group_clear)
