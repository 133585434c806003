/* A YAML document from libyaml, with bounds, merge keys, and errors that name the line. */
#pragma once

#include "core/graph/job.h"

#include <yaml.h>

#define QS_YAML_BINARY_TAG "tag:yaml.org,2002:binary"

typedef struct QsYaml QsYaml;

typedef struct {
  const char *key;
  guint line;
  const yaml_node_t *value;
} QsYamlEntry;

/* @path: for messages. Returns: (transfer full). It owns every node and string that the functions
 * below return. */
QsYaml *qs_yaml_parse(const GString *text, const char *path, GError **error);
/* @text in UTF-8, from the encoding that libyaml reads it in.
 * Returns: (transfer full) (nullable): NULL if it is no text */
char *qs_yaml_dup_utf8(const GString *text);
void qs_yaml_free(QsYaml *yaml);

/* Returns: (nullable): NULL for a file without content */
const yaml_node_t *qs_yaml_root(QsYaml *yaml);

guint qs_yaml_line(const yaml_node_t *node);
/* Whether nothing was written for @node (nullable), or "null". */
gboolean qs_yaml_is_null(const yaml_node_t *node);

/* Each fails on another kind of node, naming it as the value of @key. */
const char *qs_yaml_text(QsYaml *yaml, const yaml_node_t *node, const char *key, GError **error);
/* Returns: (transfer container): of yaml_node_t; empty for null */
GPtrArray *qs_yaml_items(QsYaml *yaml, const yaml_node_t *node, const char *key, GError **error);
/* A repeated key is an error. Returns: (transfer container): of QsYamlEntry; empty for null */
GArray *qs_yaml_entries(QsYaml *yaml, const yaml_node_t *node, const char *key, GError **error);

/* Each looks for @key in @entries. Returns: (nullable) */
const QsYamlEntry *qs_yaml_find_entry(const GArray *entries, const char *key);
/* Returns: (nullable): NULL too for a key without a value */
const yaml_node_t *qs_yaml_find_value(const GArray *entries, const char *key);
/* @text: (out): NULL when @key is not set */
gboolean qs_yaml_find_text(QsYaml *yaml, const GArray *entries, const char *key, const char **text,
                           GError **error);

/* Sets a QS_ERROR_CONFIG. Returns: FALSE */
gboolean qs_yaml_fail(const QsYaml *yaml, guint line, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* For those who read libyaml's events themselves. */
void qs_yaml_start_parser(yaml_parser_t *parser, const char *text, gsize length);
/* Returns: (nullable): the anchor that @event defines */
const char *qs_yaml_event_anchor(const yaml_event_t *event);
/* @length: (out): in bytes, some of which may be zero. Returns: (transfer full) */
char *qs_yaml_decode_binary(const char *text, gsize *length);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsYaml, qs_yaml_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)
