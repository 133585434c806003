/* A node's attribute. Reference-counted, and unchanged once it is on a node. */
#pragma once

#include "core/graph/tensor.h"

typedef enum {
  QS_ATTR_INT,
  QS_ATTR_FLOAT,
  QS_ATTR_STRING,
  QS_ATTR_INTS,
  QS_ATTR_FLOATS,
  QS_ATTR_TENSOR,
  QS_ATTR_STRINGS,
  QS_ATTR_GRAPH,
  /* In a function: stands for the caller's attribute that @string names. */
  QS_ATTR_REFERENCE,
  /* Lists of tensors, types and the like: all of it is in @extra, and @string describes it. */
  QS_ATTR_OPAQUE,
} QsAttrKind;

typedef struct {
  char *name;
  QsAttrKind kind;
  gint64 integer;
  float real;
  char *string; /* NUL-terminated; @count bytes for QS_ATTR_STRING */
  gint64 *ints;
  float *floats;
  char **strings; /* NULL-terminated */
  gsize count;
  QsTensor *tensor;
  struct QsGraph *graph; /* not inferred; see body.h */
  GBytes *extra;         /* (nullable): the file's fields that we do not model, still encoded */
} QsAttr;

/* Each returns: (transfer full). Arguments are copied or referenced. */
QsAttr *qs_attr_new_int(const char *name, gint64 value);
QsAttr *qs_attr_new_float(const char *name, float value);
/* @length: -1 for a NUL-terminated @value */
QsAttr *qs_attr_new_string(const char *name, const char *value, gssize length);
QsAttr *qs_attr_new_ints(const char *name, const gint64 *values, gsize count);
QsAttr *qs_attr_new_floats(const char *name, const float *values, gsize count);
QsAttr *qs_attr_new_tensor(const char *name, QsTensor *tensor);
/* @values: NULL-terminated */
QsAttr *qs_attr_new_strings(const char *name, const char *const *values);
/* @graph: (transfer full) */
QsAttr *qs_attr_new_graph(const char *name, struct QsGraph *graph);
QsAttr *qs_attr_new_reference(const char *name, const char *referent);
/* The value of @attr under another name. */
QsAttr *qs_attr_new_like(const char *name, const QsAttr *attr);
QsAttr *qs_attr_new_opaque(const char *name, const char *description, GBytes *encoded);

QsAttr *qs_attr_ref(QsAttr *attr);
void qs_attr_unref(QsAttr *attr);

gboolean qs_attr_equal(const QsAttr *a, const QsAttr *b);
/* Returns: (nullable) (transfer full): NULL unless it holds a tensor or numbers */
QsTensor *qs_attr_dup_tensor(const QsAttr *attr);
/* The value, for people. Returns: (transfer full) */
char *qs_attr_to_string(const QsAttr *attr);
