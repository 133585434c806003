/* The user's decisions. Reference-counted, and unchanged once shared: copy it, change the copy, and
 * keep the old one for undo. */
#pragma once

#include "core/config/calibration.h"
#include "core/config/judge-options.h"
#include "core/config/quant-options.h"
#include "core/config/sample-options.h"
#include "core/graph/model.h"
#include "core/targets/target.h"

#define QS_CONFIG_VERSION 2

/* Covers the nodes that meet all of its conditions. Change or remove one only just after a rule
 * was added or the config was copied: asking about a node indexes the rules as they are then. */
typedef struct {
  GStrv ops;   /* (nullable) */
  char *match; /* (nullable): a glob on the id or the name */
  QsPrecision precision;
  guint line; /* in the config's file, or 0 */
  QsQuantOptions options;
  gboolean only_options; /* it names no precision */
} QsRule;

typedef struct {
  char *id;
  QsPrecision precision;
  guint line;
  QsQuantOptions options;
  gboolean only_options;
} QsNodeChoice;

/* An accepted repair; see QsRepair. */
typedef struct {
  char *kind;
  char *tensor;
  guint line;
} QsRepairChoice;

typedef struct QsRuleIndex QsRuleIndex;

typedef struct {
  char *path;   /* (nullable): the file that it came from, for messages */
  char *target; /* (nullable): as the user wrote it; NULL for the default */
  QsTargetChoice parsed_target;
  char *reference;          /* (nullable): the absolute path of the float model */
  QsModel *reference_model; /* (nullable), owned: that file, once a program has read it */
  QsPrecision default_precision;
  QsQuantOptions options; /* for the whole model */
  QsSampleOptions samples;
  QsJudgeOptions judging;
  GPtrArray *rules;           /* of QsRule; a later one wins */
  GPtrArray *nodes;           /* of QsNodeChoice, in the user's order; they win over rules */
  QsCalibration *calibration; /* (nullable), owned */
  char *calibration_file;     /* (nullable): as written in the config, relative to it */
  GPtrArray *repairs;         /* of QsRepairChoice */
  char *tuned; /* (nullable): marks the entries that a search chose; see core/project/pins.h */
  GHashTable *nodes_by_id;
  GHashTable *repair_set;
  QsRuleIndex *rule_index; /* (nullable): see qs_config_index_rules() */
} QsConfig;

/* Each returns: (transfer full) */
QsConfig *qs_config_new(void);
QsConfig *qs_config_copy(const QsConfig *config);
QsConfig *qs_config_ref(const QsConfig *config);
void qs_config_unref(QsConfig *config);

/* Whether both say the same; where they came from does not count. */
gboolean qs_config_equal(const QsConfig *a, const QsConfig *b);

/* @target: (nullable). For one that there is not, the default stands in, and
 * qs_config_check_target() fails. */
void qs_config_set_target(QsConfig *config, const char *target);
gboolean qs_config_check_target(const QsConfig *config, GError **error);
/* @path: (nullable): absolute; see qs_path_resolve(). @model: (nullable) (transfer none) */
void qs_config_set_reference(QsConfig *config, const char *path, QsModel *model);
/* @calibration: (nullable) (transfer none) */
void qs_config_set_calibration(QsConfig *config, QsCalibration *calibration);
/* Each returns: (transfer none) */
QsRule *qs_config_add_rule(QsConfig *config, const char *const *ops, const char *match,
                           QsPrecision precision);
QsRule *qs_config_insert_rule(QsConfig *config, guint index, const char *const *ops,
                              const char *match, QsPrecision precision);
QsNodeChoice *qs_config_set_node(QsConfig *config, const char *id, QsPrecision precision);
/* Takes away the node's own precision; its options stay. */
void qs_config_unset_node(QsConfig *config, const char *id);
/* Replaces the node's own options; its precision stays. */
void qs_config_set_node_options(QsConfig *config, const char *id, const QsQuantOptions *options);

/* Returns: (nullable) (transfer none): NULL if it was there already */
QsRepairChoice *qs_config_add_repair(QsConfig *config, const char *kind, const char *tensor);
void qs_config_remove_repair(QsConfig *config, const char *kind, const char *tensor);

/* Sets a QS_ERROR_CONFIG that names the config's file and @line, if it has them. Returns: FALSE */
gboolean qs_config_fail(const QsConfig *config, guint line, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

typedef enum {
  QS_CHOSEN_BY_DEFAULT,
  QS_CHOSEN_BY_RULE,
  QS_CHOSEN_BY_NAME,
} QsChosenBy;

gboolean qs_rule_covers(const QsRule *rule, const QsNode *node);

/* Made on first use, by any thread. Returns: (transfer none) */
const QsRuleIndex *qs_config_index_rules(const QsConfig *config);

/* What the config asks for a source node. @by: (out) (optional) */
QsPrecision qs_config_resolve(const QsConfig *config, const QsNode *node, QsChosenBy *by);

/* Each option from the node's entry, else the last rule that sets it, else the whole model's. */
QsQuantOptions qs_config_resolve_options(const QsConfig *config, const QsNode *node);

/* What a click on a precision does: each of the source @nodes (of QsHandle) that can take one
 * then resolves to @precision, with no entry that changes nothing. Returns: how many could. */
guint qs_config_choose(QsConfig *config, const QsGraph *graph, const GArray *nodes,
                       QsPrecision precision);

/* Whether a source node takes a precision, or is an integer operator, which the quantizer turns
 * into its float form. */
gboolean qs_node_accepts_choice(const QsNode *node);

/* Fails on an unknown target; and, naming the line, on an id or rule that matches nothing in the
 * source @graph, and on a named node that takes no precision. */
gboolean qs_config_check(const QsConfig *config, const QsGraph *graph, GError **error);

/* Takes out what qs_config_check() would fail on.
 * @n_gone: (out): the entries for nodes that @graph lacks. Returns: how many in all */
guint qs_config_drop_misfits(QsConfig *config, const QsGraph *graph, guint *n_gone);

/* Such a config keeps its meaning where a default now reaches further. */
static inline gboolean
qs_config_is_of_version_1(const QsConfig *config)
{
  return config->samples.ignores_model;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsConfig, qs_config_unref)
