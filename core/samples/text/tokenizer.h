/* Turns text into the ids that Hugging Face's `tokenizers` gives it, and back. It does not change
 * once read, so any thread may use it. */
#pragma once

#include "core/graph/job.h"

/* Ids, in a vocabulary and of added tokens. */
#define QS_MAX_TOKEN_ID ((1 << 22) - 1)
/* Bytes of one text, before and after each step of normalizing. */
#define QS_MAX_TOKENIZED_BYTES (1 << 22)
/* Normalizers, pre-tokenizers or decoders in a row, and special tokens around a text. */
#define QS_MAX_TOKENIZER_STEPS 256

typedef struct QsTokenizer QsTokenizer;

typedef struct {
  guint32 id;
  guint32 type; /* of its segment: most often 0, and 1 in the second text of a pair */
} QsToken;

/* What the file asks for; qs_tokenizer_encode() itself never pads. */
typedef struct {
  guint max_tokens; /* 0 if it does not tell */
  gboolean cuts_left;
  gboolean pads_left;
  QsToken padding;
} QsTokenizerHabits;

/* Reads a tokenizer.json, and refuses by name a part that it lacks. Returns: (transfer full) */
QsTokenizer *qs_tokenizer_read(const char *path, GError **error);
void qs_tokenizer_free(QsTokenizer *tokenizer);
const QsTokenizerHabits *qs_tokenizer_habits(const QsTokenizer *tokenizer);

/* @text, @pair (nullable): valid UTF-8. @max_tokens: 0 for any number; the longer text is cut
 * first, and the special tokens stay. Returns: (transfer full): of QsToken */
GArray *qs_tokenizer_encode(const QsTokenizer *tokenizer, const char *text, const char *pair,
                            guint max_tokens, GError **error);

/* Ids that it does not know are left out. Returns: (transfer full): valid UTF-8 */
char *qs_tokenizer_decode(const QsTokenizer *tokenizer, const gint64 *ids, gsize count,
                          gboolean skips_special);
/* What a token adds in the middle of a text, with the space before it, and with U+FFFD for a part
 * of a character. Returns: (transfer full): valid UTF-8; empty for an unknown id */
char *qs_tokenizer_dup_token_text(const QsTokenizer *tokenizer, gint64 id);
/* @token: as the file spells it. Returns: -1 if there is none */
gint64 qs_tokenizer_find(const QsTokenizer *tokenizer, const char *token);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsTokenizer, qs_tokenizer_free)
