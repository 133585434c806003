/* What the window and the metrics read from samples of text. */
#include "core/samples/decoder.h"
#include "core/samples/samples.h"
#include "tests/formats/scratch.h"

#define WORDS                                                                                      \
  "'model': {'type': 'WordLevel', 'unk_token': '?', 'vocab': {'?': 0, 'a': 1, 'b': 2}}, "          \
  "'pre_tokenizer': {'type': 'Whitespace'}"

/* @json: with ' for " */
static const char *
write_json(const char *name, const char *json)
{
  g_autofree char *text = g_strdelimit(g_strdup(json), "'", '"');
  return scratch_write(name, text, -1);
}

static void
test_decoding(void)
{
  static const struct {
    const char *decoder, *vocabulary, *text, *first_token, *last_token;
  } cases[] = {
      {"{'type': 'WordPiece'}", "'un': 0, '##do': 1, 'it': 2, '!': 3", "undo it!", " un", "!"},
      {"{'type': 'ByteLevel'}", "'Ġcaf': 0, 'Ã': 1, '©': 2, 'Ċ': 3", " café\n", " caf", "\n"},
      {"{'type': 'Metaspace'}", "'▁to': 0, 'ken': 1, '▁': 2, '▁x': 3", "token  x", " to", " x"},
      {"{'type': 'BPEDecoder'}", "'a</w>': 0, 'b': 1, 'c</w>': 2, 'd</w>': 3", "a bc d", "a", "d"},
      {"{'type': 'Sequence', 'decoders': [{'type': 'Replace', 'pattern': {'String': '▁'}, "
       "'content': ' '}, {'type': 'ByteFallback'}, {'type': 'Fuse'}, {'type': 'Strip', 'content': "
       "' ', 'start': 1, 'stop': 0}]}",
       "'▁so': 0, '▁': 1, '<0xC3>': 2, '<0xA9>': 3", "so é", " so", "\ufffd"},
      {"null", "'a': 0, 'b': 1, 'c': 2, '\\ud83d\\ude00': 3", "a b c 😀", " a", " 😀"},
  };

  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *json =
        g_strdup_printf("{'decoder': %s, 'model': {'type': 'WordLevel', 'vocab': {%s}}, "
                        "'added_tokens': [{'id': 4, 'content': '<s>', 'special': true}]}",
                        cases[i].decoder, cases[i].vocabulary);
    g_autoptr(QsTokenizer) tokenizer = qs_tokenizer_read(write_json("t.json", json), NULL);
    g_autofree char *text =
        qs_tokenizer_decode(tokenizer, (gint64[]){4, 0, 1, 99, 2, -1, 3}, 7, TRUE);
    g_autofree char *special = qs_tokenizer_decode(tokenizer, (gint64[]){4}, 1, FALSE);
    g_autofree char *first = qs_tokenizer_dup_token_text(tokenizer, 0);
    g_autofree char *last = qs_tokenizer_dup_token_text(tokenizer, 3);

    g_assert_cmpstr(text, ==, cases[i].text);
    g_assert_cmpstr(special, ==, "<s>");
    g_assert_cmpstr(first, ==, cases[i].first_token);
    g_assert_cmpstr(last, ==, cases[i].last_token);
  }
}

static QsValue *
add_value(QsGraph *graph, const char *name, QsDtype dtype, QsShape shape)
{
  QsValue *value = qs_graph_add_value(graph, name);

  value->declared = value->type = (QsType){dtype, shape};
  return value;
}

/* Its graph has only ends, since nothing here runs it. */
static QsSamples *
open_texts(gboolean has_cache, QsModel **model)
{
  static const QsModelComputer unused;
  g_autoptr(QsConfig) config = qs_config_new();
  QsGraph *graph = qs_graph_new();

  qs_graph_add_input(graph, add_value(graph, "input_ids", QS_DTYPE_S64, QS_SHAPE(-1, -1)));
  qs_graph_add_output(graph, add_value(graph, "presence", QS_DTYPE_F32, QS_SHAPE(1)));
  if (has_cache) {
    qs_graph_add_input(graph, add_value(graph, "past_0", QS_DTYPE_F32, QS_SHAPE(1, -1, 4)));
    qs_graph_add_output(graph, add_value(graph, "present_0", QS_DTYPE_F32, QS_SHAPE(1, -1, 4)));
    qs_graph_add_output(graph, add_value(graph, "logits", QS_DTYPE_F32, QS_SHAPE(1, -1, 3)));
  }
  *model = qs_model_new(scratch_path("model.onnx"), graph);
  write_json("tokenizer.json", "{" WORDS "}");
  write_json("config.json", "{'eos_token_id': [2, 0]}");
  return qs_samples_open_for_model(
      scratch_write("t.txt", "a\na a a a a a a a a\na b c\nb b\na a a a\nb a a\n", -1), *model,
      config, &unused, NULL);
}

static void
expect_typical(const QsSamples *samples)
{
  g_autoptr(GPtrArray) feeds = qs_samples_read_typical(samples, NULL);
  g_autofree char *ids = qs_tensor_to_string(feeds->pdata[0], 9);

  g_assert_cmpstr(ids, ==, "[1, 2, 0]");
}

static void
test_words(void)
{
  g_autoptr(QsModel) model = NULL;
  g_autoptr(QsSamples) samples = open_texts(FALSE, &model);
  g_autoptr(QsSamples) some = qs_samples_subset(samples, (guint[]){0, 2}, 2);
  g_autoptr(QsSampleWords) words = qs_samples_dup_words(some, 1);

  g_assert_cmpstr(words->text, ==, "a b c");
  g_assert_cmpuint(words->tokens->len, ==, 3);
  g_assert_cmpstr(words->tokens->pdata[2], ==, " ?");
  g_assert_null(qs_decoder_new(model->graph));
  g_assert_null(qs_samples_of_kind(samples, QS_SAMPLE_DECODE));
  expect_typical(samples);
}

static void
test_steps(void)
{
  g_autoptr(QsModel) model = NULL;
  g_autoptr(QsSamples) samples = open_texts(TRUE, &model);
  g_autoptr(QsSamples) steps = qs_samples_of_kind(samples, QS_SAMPLE_DECODE);
  g_autoptr(QsSampleWords) words = qs_samples_dup_words(steps, 3);
  g_autoptr(QsDecoder) decoder = qs_decoder_new(model->graph);
  g_autoptr(GArray) ends = qs_samples_list_end_tokens(steps);

  g_assert_cmpuint(qs_samples_count(steps), ==, 6);
  g_assert_cmpint(qs_samples_kind(samples, 2), ==, QS_SAMPLE_PREFILL);
  g_assert_cmpstr(words->text, ==, "b b");
  g_assert_cmpuint(qs_decoder_logits(decoder), ==, 2);
  for (guint i = 0; i < model->graph->outputs->len; i++)
    g_assert_cmpint(qs_graph_output_is_cache(model->graph, i), ==, i == 1);
  g_assert_cmpuint(ends->len, ==, 2);
  g_assert_cmpuint(g_array_index(ends, QsToken, 0).id, ==, 2);
  expect_typical(samples);

  /* The prefills among them have 9, 2 and 4 tokens. */
  guint indices[] = {1, 2, 6, 7, 8, 9};
  qs_samples_put_typical_first(samples, indices, G_N_ELEMENTS(indices));
  g_assert_cmpmem(indices, sizeof indices, ((guint[]){8, 2, 6, 7, 1, 9}), sizeof indices);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/text/decoding", test_decoding);
  g_test_add_func("/text/words", test_words);
  g_test_add_func("/text/steps", test_steps);
  return g_test_run();
}
