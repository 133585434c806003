/* The files that come with a model: its tokenizer, its encoder, and Hugging Face's settings. */
#pragma once

#include "core/config/config.h"
#include "core/formats/json-reader.h"

/* Each is nullable. They are looked beside in this order. */
typedef struct {
  char *model;
  char *reference;
} QsModelPlaces;

/* The file that an option names, or else the usual one. Returns: (transfer full) (nullable) */
char *qs_model_files_find(const QsModelPlaces *places, const QsSampleOptions *options,
                          QsSampleOption option);

/* Settings such as "config.json", beside the tokenizer that the options name or beside the model.
 * Returns: (transfer full) (nullable): NULL if there are none that can be read */
QsJsonDocument *qs_model_files_read_settings(const QsModelPlaces *places,
                                             const QsSampleOptions *options, const char *name);

/* Returns: (nullable) */
static inline const QsJsonValue *
qs_settings_member(const QsJsonDocument *settings, const char *key)
{
  return settings ? qs_json_member(settings->root, key) : NULL;
}

/* SHA-256, worked out once for each state of the file. Returns: (nullable): interned */
const char *qs_file_digest(const char *path);
