/* Reads a tokenizer.json, and takes texts through it and back. */
#include "core/samples/text/tokenizer.h"
#include "tests/fuzz/fuzz.h"

#define MAX_TOKENS 40

static void
try_text(const QsTokenizer *tokenizer, const char *text, const char *pair)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(GArray) tokens = qs_tokenizer_encode(tokenizer, text, pair, MAX_TOKENS, &error);

  g_assert_true(!tokens != !error);
  if (!tokens)
    return;

  g_autofree gint64 *ids = g_new(gint64, tokens->len);
  for (guint i = 0; i < tokens->len; i++) {
    ids[i] = g_array_index(tokens, QsToken, i).id;
    g_autofree char *token = qs_tokenizer_dup_token_text(tokenizer, ids[i]);
    g_assert_true(g_utf8_validate(token, -1, NULL));
  }
  g_autofree char *decoded = qs_tokenizer_decode(tokenizer, ids, tokens->len, pair != NULL);
  g_assert_true(g_utf8_validate(decoded, -1, NULL));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
  g_auto(MemoryFile) file = memory_file_new(data, size);
  g_autoptr(GError) error = NULL;
  g_autoptr(QsTokenizer) tokenizer = qs_tokenizer_read(file.path, &error);

  g_assert_true(!tokenizer != !error);
  if (!tokenizer)
    return 0;

  g_autofree char *own_end =
      g_utf8_make_valid((const char *)data + size - MIN(size, 64), (gssize)MIN(size, 64));
  try_text(tokenizer, " ab ba<s> A\u0301b  12, 你😀\r\n", NULL);
  try_text(tokenizer, own_end, "abab <s>");
  return 0;
}
