/* Reads JSON into one flat array. JSON-GLib makes several allocations for each value, which takes
 * seconds for a large vocabulary, and has no bound on the depth. */
#pragma once

#include "core/graph/job.h"

#define QS_MAX_JSON_DEPTH 64

typedef enum {
  QS_JSON_NULL,
  QS_JSON_BOOLEAN,
  QS_JSON_NUMBER,
  QS_JSON_STRING,
  QS_JSON_ARRAY,
  QS_JSON_OBJECT,
} QsJsonKind;

/* Strings are UTF-8, with U+FFFD in place of U+0000 and of half a surrogate pair. */
typedef struct {
  QsJsonKind kind;
  guint span;      /* itself and all that it holds, which follows it */
  const char *key; /* (nullable): in an object */
  union {
    double number; /* or 0 and 1 for a boolean */
    const char *text;
  };
} QsJsonValue;

typedef struct {
  char *bytes;
  QsJsonValue *root;
} QsJsonDocument;

/* @bytes: (transfer full): @length of them, and a zero. The error says only what is wrong, in
 * words to follow a colon. Returns: (transfer full) */
QsJsonDocument *qs_json_parse(char *bytes, gsize length, GError **error);
/* Fails unless the file holds an object. @what: as for qs_text_file_read().
 * Returns: (transfer full) */
QsJsonDocument *qs_json_read(const char *path, const char *what, GError **error);
void qs_json_document_free(QsJsonDocument *document);

/* Each of these takes NULL, and a value of any kind. */
static inline gboolean
qs_json_is(const QsJsonValue *value, QsJsonKind kind)
{
  return (value ? value->kind : QS_JSON_NULL) == kind;
}

/* Returns: (nullable): NULL also for a null */
const QsJsonValue *qs_json_member(const QsJsonValue *object, const char *key);
/* Returns: (nullable) */
const QsJsonValue *qs_json_item(const QsJsonValue *array, guint index);
const char *qs_json_get_string(const QsJsonValue *object, const char *key, const char *fallback);
double qs_json_get_number(const QsJsonValue *object, const char *key, double fallback);
gboolean qs_json_get_boolean(const QsJsonValue *object, const char *key, gboolean fallback);
/* Returns: -1 unless it is a whole number from 0 to @max */
gint64 qs_json_to_count(const QsJsonValue *value, gint64 max);

/* @parent: (nullable) */
/* NOLINTBEGIN(bugprone-macro-parentheses): @item is a name to declare. */
#define QS_FOR_EACH_JSON(item, parent)                                                             \
  for (const QsJsonValue *item##_parent = (parent),                                                \
                         *item = item##_parent ? item##_parent + 1 : NULL;                         \
       item && item < item##_parent + item##_parent->span; item += item->span)
/* NOLINTEND(bugprone-macro-parentheses) */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsJsonDocument, qs_json_document_free)
