/* What each input of a model of text is for, going by its name and type. */
#pragma once

#include "core/graph/graph.h"
#include "core/samples/text/tokenizer.h"

typedef enum {
  QS_INPUT_UNKNOWN,
  QS_INPUT_IDS,
  QS_INPUT_MASK,
  QS_INPUT_TYPES,
  QS_INPUT_POSITIONS,
  QS_INPUT_LENGTH,
  QS_INPUT_CACHE,
  QS_INPUT_USES_CACHE,
  QS_INPUT_LOGITS_TO_KEEP,
  QS_INPUT_ENCODER_STATES,
  QS_INPUT_ENCODER_MASK,
} QsInputRole;

typedef struct {
  char *name;
  QsType type;
  QsInputRole role;
  /* For a part of the cache. */
  int output;             /* that renews it; -1 for none */
  int length_axis;        /* -1 if it does not grow */
  gboolean is_of_encoder; /* the first step makes it, and it then stays */
} QsTokenInput;

/* Returns: (transfer full): of QsTokenInput, one for each feed */
GArray *qs_token_inputs_new(const QsGraph *graph);
/* Returns: the place of the first with that role, or -1 */
int qs_token_inputs_find(const GArray *inputs, QsInputRole role);
/* Fails, naming the input, unless all can be made from tokens and, with @has_encoder, its results.
 */
gboolean qs_token_inputs_check(const GArray *inputs, gboolean has_encoder, GError **error);
/* Returns: the number of tokens that they take; 0 for any */
guint qs_token_inputs_fixed_length(const GArray *inputs);

/* @prefix: "past" or "present". Returns: (nullable) (transfer none): what tells that part of a
 * cache from the others; NULL if @name is of none */
const char *qs_cache_name_tail(const char *name, const char *prefix);

typedef struct {
  const QsToken *tokens;
  guint count;
  guint n_past;                    /* that the cache holds */
  const QsTokenizerHabits *habits; /* (nullable): for padding to a fixed length */
  QsTensor *const *given;          /* (nullable): for each input, (nullable) what it gets */
} QsTokenStep;

/* Adds a tensor for each input to @feeds. A cache that is not given is empty. */
gboolean qs_token_inputs_fill(const GArray *inputs, const QsTokenStep *step, GPtrArray *feeds,
                              GError **error);
