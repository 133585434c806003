/* The steps from a config to the tuned graph, in their order, and what they share. */
#pragma once

#include "core/passes/common/folded-clamp.h"
#include "core/passes/edit.h"
#include "core/passes/precision/numerics/filters.h"
#include "core/passes/precision/numerics/methods.h"
#include "core/passes/precision/numerics/reference.h"
#include "core/passes/precision/precision.h"
#include "core/passes/target.h"

/* The first with a scale for each channel. */
#define OPSET_FOR_AXIS 13

/* How numbers lie outside of what FP16 holds. */
typedef enum {
  QS_EXTREME_NONE,
  QS_EXTREME_TINY,
  QS_EXTREME_HUGE,
} QsExtreme;

typedef struct {
  QsPrecision in_file;
  QsPrecision wanted;            /* KEEP where the config leaves the node alone */
  gboolean has_original_weights; /* they came from the reference */
  gboolean joins_layer;          /* it is the bias Add or the clamp of the INT8 node before it */
  /* (nullable): a layer's input comes, or its output must go, divided by these, channel by channel
   */
  QsTensor *input_factors;
  QsTensor *output_factors;
  QsExtreme extreme; /* what a constant has made of its result */
} QsDecision;

typedef struct {
  const QsGraph *source;
  const QsConfig *config;
  QsTuningAids aids;
  const QsTarget *target;
  QsTuned *tuned;
  QsDecision *decisions;         /* by source handle */
  GHashTable *intervals;         /* a value whose channels are rescaled, to its QsInterval */
  QsReferenceWeights *reference; /* (nullable): made when it is first needed */
  QsTensor *matches; /* (nullable): likewise; by source handle, those of the reference */
  const QsJob *job;
} QsTuning;

/* tuning.c */

/* @node (nullable) is of the tuned graph. All is unset for one that is not from the source. */
QsDecision qs_tuning_decision(const QsTuning *tuning, const QsNode *node);
/* The precision that @node (nullable) ends up with. */
QsPrecision qs_tuning_precision(const QsTuning *tuning, const QsNode *node);
/* Whether this config makes @node (nullable) INT8, static or dynamic. */
gboolean qs_tuning_quantizes(const QsTuning *tuning, const QsNode *node);
/* What the config says of the source node that @node stands for. */
QsPrecision qs_tuning_asked(const QsTuning *tuning, const QsNode *node, QsChosenBy *by);
QsQuantOptions qs_tuning_options(const QsTuning *tuning, const QsNode *node);
/* Returns: (nullable) */
const QsRange *qs_tuning_range(const QsTuning *tuning, const QsValue *value);
/* Says that an option which the config sets cannot do without a full calibration. */
void qs_tuning_require_statistics(const QsTuning *tuning);
/* Returns: (nullable) (transfer none) */
QsMemo *qs_tuning_memo(const QsTuning *tuning);
/* Starts the recipe of something that depends on a layer's weights.
 * Returns: (nullable) (transfer none): the constant of the source that they are made of */
QsTensor *qs_tuning_name_weights(const QsTuning *tuning, const QsNode *layer, GString *recipe);
/* Turns the nodes between constants and @value (nullable) into the constant that they compute. */
void qs_tuning_fold_constant(const QsTuning *tuning, const QsValue *value);
/* The numbers for the constant @stored of @node, which leaves INT8: the reference's if it has some
 * within @step of @rounded, else those. Returns: (transfer full) */
QsTensor *qs_tuning_restore(QsTuning *tuning, const QsNode *node, const QsValue *stored,
                            QsTensor *rounded, float step);
/* Adds @node to the finding with this message, which is made if need be. */
void qs_tuning_report(const QsTuning *tuning, const QsNode *node, const char *code,
                      QsSeverity severity, const char *title, const char *format, ...)
    G_GNUC_PRINTF(6, 7);
/* @node cannot have the precision that is asked for: an error if it is named, a note for a rule.
 * Returns: FALSE for the error */
gboolean qs_tuning_refuse(const QsTuning *tuning, const QsNode *node, const char *cause,
                          GError **error);

/* apparent.c */

/* Whether @value (nullable) is a DQ's output, perhaps moved about. */
gboolean qs_comes_from_dq(const QsValue *value);

/* hazards.c */

/* Whether @value, with these extremes, holds the huge negative numbers of an attention mask. */
gboolean qs_holds_mask(const QsValue *value, float min, float max);
/* The least number to keep of such a tensor: it still hides all that it stands beside. */
float qs_mask_floor(float min, float max);

gboolean qs_pool_has_padding(const QsNode *pool);
/* Whether a 0 in @value would give an infinity a few nodes further on. */
gboolean qs_reaches_pole(const QsValue *value);

/* Whether @precision leaves the numbers of @node as exact as its readers need them; if not, a
 * finding says why. */
gboolean qs_tuning_check_exactness(const QsTuning *tuning, const QsNode *node,
                                   QsPrecision precision, QsChosenBy by);
/* Whether INT8 would leave @node in working order; if not, a finding says why. */
gboolean qs_tuning_check_int8(const QsTuning *tuning, const QsNode *node, QsChosenBy by);
/* The same finding, for a node beside a mask that the default passes over anyway. */
void qs_tuning_note_mask(const QsTuning *tuning, const QsNode *node);
/* Why @node cannot have @precision at all. Returns: (nullable): translated */
const char *qs_tuning_find_obstacle(const QsTuning *tuning, const QsNode *node,
                                    QsPrecision precision);

/* halves.c */

/* Whether FP16 holds the numbers of @node; if not, a finding says why. Visit producers first. */
gboolean qs_tuning_check_fp16(const QsTuning *tuning, const QsNode *node, QsChosenBy by);

/* lost-clamps.c */

/* The Relu or Clip that was folded into @q. @non_negative: its input is known to need no Relu */
QsBounds qs_tuning_find_lost_clamp(QsTuning *tuning, const QsNode *q, gboolean non_negative);

/* placement.c */

/* Whether the integer kernel of an INT8 @node, with what joins it, ends in floats. */
gboolean qs_tuning_gives_floats(const QsTuning *tuning, const QsNode *node);
/* Whether each node's result can reach an INT8 layer without leaving integers.
 * Returns: (transfer full): by handle */
guint8 *qs_tuning_find_layer_feeders(const QsTuning *tuning);
/* Whether the default quantizes @node, which is no layer with weights. */
gboolean qs_tuning_int8_pays(const QsTuning *tuning, const QsNode *node, const guint8 *feeders);

/* encodings.c */

/* What 8 bits should cover of the activation @value, by the options of @owner. */
QsInterval qs_tuning_interval(const QsTuning *tuning, const QsNode *owner, const QsValue *value);
QsEncoding qs_tuning_encoding(const QsTuning *tuning, const QsNode *owner, const QsValue *value);
/* Whether the encoding of @value drops numbers that its readers have no use for. */
gboolean qs_tuning_drops_useless(const QsTuning *tuning, const QsValue *value);

/* layers.c and dynamic.c: for a layer with weights. A static one's input comes from its DQ. */

enum {
  QS_ROUNDED_WEIGHTS,
  QS_ROUNDED_SCALES,
  QS_ROUNDED_ZERO_POINTS,
  QS_ROUNDED_BIAS,        /* (nullable): int32, or float32 for a dynamic layer */
  QS_ROUNDED_BIAS_SCALES, /* (nullable) */
};

/* The bias that is one constant for each output channel, or one for all. Returns: (nullable) */
QsValue *qs_find_layer_bias(const QsTuning *tuning, const QsNode *layer);
/* A dynamic layer's weights come as a plain matrix. Returns: (transfer full): of QsTensor */
GPtrArray *qs_tuning_round_layer(const QsTuning *tuning, const QsNode *layer, GError **error);
gboolean qs_tuning_quantize_layer(const QsTuning *tuning, QsNode *layer, GError **error);
gboolean qs_tuning_make_dynamic(const QsTuning *tuning, QsNode *layer, GError **error);

/* precision.c: qs_apply_config() without the check, for a graph that calls no functions.
 * Returns: (transfer full) */
QsTuned *qs_apply_to_graph(const QsGraph *source, const QsConfig *config, const QsTuningAids *aids,
                           const QsJob *job, GError **error);
/* nested.c: the same for any graph. */
QsTuned *qs_apply_with_calls(const QsGraph *source, const QsConfig *config,
                             const QsTuningAids *aids, const QsJob *job, GError **error);

/* The steps. */

/* nested.c: tunes the subgraphs, and raises @opset to what they then have. */
gboolean qs_tuning_enter_subgraphs(QsTuning *tuning, gint64 *opset, GError **error);

/* integer-forms.c: gives a float form to the integer operators that are to change. */
gboolean qs_tuning_open_integer_forms(QsTuning *tuning, GError **error);
/* decide.c: fills in the decisions. */
gboolean qs_tuning_decide(QsTuning *tuning, GError **error);
/* unquantize.c: takes Q and DQ away from the nodes that are to be float. */
gboolean qs_tuning_unquantize(QsTuning *tuning, GError **error);
/* retype.c: gives each node its float type, with Casts at the borders. */
gboolean qs_tuning_retype(QsTuning *tuning, GError **error);
/* balance.c: evens out the channels of the INT8 layers' inputs. */
gboolean qs_tuning_balance(QsTuning *tuning, GError **error);
/* quantize.c: puts Q and DQ around the nodes that are to be INT8. */
gboolean qs_tuning_quantize(QsTuning *tuning, GError **error);
/* borders.c: folds the conversions between precisions into one another. */
gboolean qs_tuning_fold_borders(QsTuning *tuning, GError **error);
/* shield.c: keeps optimizers from giving a node another precision. */
gboolean qs_tuning_shield(QsTuning *tuning, GError **error);
