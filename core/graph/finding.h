/* Something that the user should know about a model. Plain data. */
#pragma once

#include "core/graph/graph.h"

typedef enum {
  QS_SEVERITY_NOTE,
  QS_SEVERITY_WARNING,
  QS_SEVERITY_ERROR, /* wrong values, or a load failure */
} QsSeverity;

/* "note", "warning", "error" */
const char *qs_severity_name(QsSeverity severity);

/* A change that mends a finding. Accepting it is qs_config_add_repair() with the first two. */
typedef struct {
  const char *kind;    /* static and stable: "uint8" */
  char *tensor;        /* its name in the source graph */
  const char *summary; /* translated, static: "Store as uint8" */
  gboolean exact;      /* keeps every value, as ONNX defines them */
  gboolean slower;     /* costs speed */
  /* The SQNR of the constant that it changes; NAN if it is exact, or changes no constant. */
  double loss_db;
  /* For one that rounds weights anew: the noise that it adds, as a multiple of the noise that their
   * first rounding made. */
  double noise_growth;
} QsRepair;

void qs_repair_free(QsRepair *repair);
/* Returns: (transfer full): "same values", or what is lost */
char *qs_repair_describe_effect(const QsRepair *repair);

typedef struct {
  double wrong_share;    /* of the node's outputs; 0 where no saturation was measured */
  double largest_error;  /* in steps if the output is an integer */
  double output_sqnr_db; /* of the model with all its saturation, against the exact result */
} QsSaturationFigures;

/* Less than one bit is left. */
#define QS_LOST_SIGNAL_DB 6.0

/* Handles are of the source graph. Strings are plain text that may quote names from the model. */
typedef struct {
  const char *code; /* static and stable: "shared-int8-tensor" */
  QsSeverity severity;
  char *title;   /* a few words, shared by the findings that belong in one group */
  char *message; /* the cause, and what to do about it */
  GArray *nodes; /* of QsHandle: the nodes that it affects */
  /* The value at the root of it, or QS_NO_HANDLE. It marks every edge that carries a value with
   * the same qs_value_skip_qdq(). */
  QsHandle tensor;
  char *edge_label;   /* (nullable): "s8 ≠ u8", for those edges */
  guint64 macs;       /* multiply-adds of @nodes */
  GPtrArray *repairs; /* of QsRepair: alternatives, the usual one first; may be empty */
  QsSaturationFigures saturation;
  /* The SQNR that it leaves of an output on samples, or of the part of one that it erases. NAN if
   * that was not measured. */
  double harm_db;
} QsFinding;

/* Returns: (transfer full) */
QsFinding *qs_finding_new(const char *code, QsSeverity severity, const char *title);
void qs_finding_free(QsFinding *finding);
/* Adds @node unless it is there already. */
void qs_finding_add_node(QsFinding *finding, QsHandle node);

/* Negative if @a is the worse: by severity, then by harm. An error whose harm is not known comes
 * behind those that lose the signal, and ahead of the rest. */
int qs_finding_compare_harm(const QsFinding *a, const QsFinding *b);
/* By that, then by multiply-adds. */
void qs_findings_sort(GPtrArray *findings);

guint qs_findings_count(const GPtrArray *findings, QsSeverity severity);

/* The findings that share a title and a severity. */
typedef struct {
  const QsFinding *first;
  GPtrArray *findings; /* of QsFinding */
  GArray *nodes;       /* of QsHandle: those of every finding, with repeats */
} QsLikeFindings;

/* Returns: (transfer full): of QsLikeFindings, in the order of their first findings */
GPtrArray *qs_findings_group(const GPtrArray *findings);

/* The first repair that is exact and costs no speed. Returns: (nullable) (transfer none) */
const QsRepair *qs_finding_harmless_repair(const QsFinding *finding);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsFinding, qs_finding_free)
