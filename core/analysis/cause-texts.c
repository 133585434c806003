#include "core/analysis/cause-texts.h"

#include <glib/gi18n-lib.h>

/* Texts have placeholders in braces, so that each can use the facts that it needs. */
static const struct {
  const char *code;
  QsSeverity severity;
  const char *title;
  const char *message;
} causes[] = {
    [QS_CAUSE_SHARED_INT8] =
        {"shared-int8-tensor", QS_SEVERITY_WARNING, N_("Shared int8 tensor blocks fusion"),
         N_("“{tensor}” is int8 and has {consumers} consumers. On x86, ONNX Runtime turns an int8 "
            "activation into uint8 only if it has one, so this tensor stays int8 among uint8 "
            "neighbours, and the nodes around it run in float. Store it as uint8, which keeps "
            "every value: quantize with uint8 activations.")},
    [QS_CAUSE_INT8_CONSTANT] =
        {"int8-constant", QS_SEVERITY_WARNING, N_("int8 constant beside uint8 activation"),
         N_("The constant “{tensor}” is int8, and an activation beside it is uint8, in the file or "
            "once ONNX Runtime has converted it. An integer {op} needs one type throughout, so "
            "this "
            "one runs in float. Store the constant as uint8, which keeps every value: add 128 to "
            "it "
            "and to its zero point.")},
    [QS_CAUSE_INT8_AT_BORDER] =
        {"int8-input-or-output", QS_SEVERITY_WARNING, N_("int8 input or output blocks fusion"),
         N_("“{tensor}” enters or leaves the model as int8, or is read as integers, so ONNX "
            "Runtime cannot turn it into uint8, and the {op} beside it runs in float. Make it "
            "uint8.")},
    [QS_CAUSE_INT8_ZERO_POINT] =
        {"int8-zero-point", QS_SEVERITY_WARNING, N_("int8 zero point blocks fusion"),
         N_("“{tensor}” stays int8, and the {op} beside it runs in float: ONNX Runtime turns it "
            "into uint8 only if its Q and DQ have the same single, constant zero point. Write the "
            "zero point out, do not list it as an input of the model, or store the tensor as "
            "uint8.")},
    [QS_CAUSE_MIXED_SIGNEDNESS] =
        {"mixed-signedness", QS_SEVERITY_WARNING, N_("int8 tensor blocks fusion"),
         N_("“{tensor}” is int8 where the target needs uint8, so the {op} runs in float. Store it "
            "as uint8, which keeps every value.")},
    [QS_CAUSE_WIDTH] =
        {"not-8-bit", QS_SEVERITY_WARNING, N_("No integer kernel for {dtype}"),
         N_("“{tensor}” is {dtype}. The target's integer {op} takes only 8-bit tensors, so this "
            "one runs in float between its conversions. Quantize it to 8 bits, or leave it in "
            "float.")},
    [QS_CAUSE_FLOAT_INPUT] =
        {"float-input", QS_SEVERITY_WARNING, N_("Float input blocks fusion"),
         N_("“{tensor}” does not come straight from a DequantizeLinear, so the {op} that reads it "
            "runs in float. Put a Q and DQ directly before the {op}, or leave it in float.")},
    [QS_CAUSE_FLOAT_OUTPUT] =
        {"float-output", QS_SEVERITY_WARNING, N_("Unquantized output blocks fusion"),
         N_("“{tensor}” has no scale: it does not go to a QuantizeLinear. The target's integer "
            "{op} cannot give floats, so it runs in float. Put a Q and DQ behind it.")},
    [QS_CAUSE_SHARED_OUTPUT] =
        {"shared-float-output", QS_SEVERITY_WARNING, N_("Shared float output blocks fusion"),
         N_("“{tensor}” goes to a QuantizeLinear and elsewhere too, so its floats are needed and "
            "the {op} runs in float. Let every consumer read it through the same Q.")},
    [QS_CAUSE_CLAMP] =
        {"unfused-activation", QS_SEVERITY_WARNING, N_("Relu or Clip blocks fusion"),
         N_("A Relu or Clip makes “{tensor}”, and no QuantizeLinear behind it has a range within "
            "its bounds. The target's integer {op} cannot clamp, so it runs in float. Quantize "
            "this tensor asymmetrically: after a Relu, with the type's minimum as zero point.")},
    [QS_CAUSE_BIAS] =
        {"bias-form", QS_SEVERITY_WARNING, N_("Bias blocks fusion"),
         N_("The bias “{tensor}” is not an int32 constant with the scale of the input times that "
            "of the weights, so the {op} runs in float. Store it so. A MatMul followed by an Add "
            "counts as a Gemm with a bias, unless a Q and DQ stand between the two.")},
    [QS_CAUSE_PARAMS] =
        {"quantization-parameters", QS_SEVERITY_WARNING, N_("Scale or zero point blocks fusion"),
         N_("The target's integer {op} cannot take the scale or zero point of “{tensor}”, so it "
            "runs in float. An activation needs one constant, positive scale and a zero point that "
            "is written out; weights need the same, or one of each per output channel.")},
    [QS_CAUSE_PARAMS_DIFFER] =
        {"requantized-movement", QS_SEVERITY_WARNING, N_("Changed scale blocks fusion"),
         N_("“{tensor}” has another scale or zero point than the input of its {op}, which only "
            "moves numbers; so they are converted to float and back. Give both sides the same "
            "scale and zero point.")},
    [QS_CAUSE_HALF_SCALES] =
        {"half-precision-scales", QS_SEVERITY_WARNING, N_("FP16 scales block fusion"),
         N_("“{tensor}” is dequantized to a 16-bit float. The target's integer {op} needs float32 "
            "scales, so it runs in float. Quantize the FP32 model instead.")},
    [QS_CAUSE_ATTRIBUTES] =
        {"unsupported-attributes", QS_SEVERITY_WARNING, N_("Attributes block fusion"),
         N_("The target has no integer {op} with these attributes, so it runs in float between its "
            "conversions. Leave it in float, or export it in a plainer form.")},
    [QS_CAUSE_NO_KERNEL] =
        {"no-integer-kernel", QS_SEVERITY_NOTE, N_("No integer kernel for {op}"),
         N_("The target has no integer {op}, so it converts to float, computes, and converts back. "
            "That costs some time and no accuracy.")},
    [QS_CAUSE_WRONG_BIAS] =
        {"wrong-bias-scale", QS_SEVERITY_ERROR, N_("Bias scale gives wrong values"),
         N_("The scale of the bias “{tensor}” is not that of the input times that of the weights, "
            "or its zero point is not 0. The target makes a {fused} all the same, which ignores "
            "both, and so gives wrong values. Quantize the bias again with that scale.")},
    [QS_CAUSE_WRONG_PARAMS] =
        {"wrong-quantization-axis", QS_SEVERITY_ERROR, N_("Fuses with scales it cannot take"),
         N_("The target makes a {fused} without looking at the scales of “{tensor}”, and then "
            "fails or gives wrong values. An activation needs one positive scale; weights need "
            "one, or one per output channel. A DequantizeLinear without an axis means axis 1.")},
    [QS_CAUSE_QUANTIZED_AT_LOAD] =
        {"quantized-at-load", QS_SEVERITY_WARNING, N_("Float layer is quantized at load"),
         N_("This {op} has float weights, but stands between a DQ and a Q, so the target quantizes "
            "it when it loads the model, with one scale for all weights. Set it to FP32 to keep it "
            "in float, or to INT8 to give it a scale per channel.")},
};

static char *
fill_in(const char *text, const QsCauseFacts *facts)
{
  g_autofree char *n_consumers = g_strdup_printf("%u", facts->n_consumers);
  GString *filled = g_string_new(text);

  g_string_replace(filled, "{consumers}", n_consumers, 0);
  g_string_replace(filled, "{dtype}", qs_dtype_name(facts->dtype), 0);
  g_string_replace(filled, "{fused}", facts->fused_op ? facts->fused_op : facts->op, 0);
  g_string_replace(filled, "{op}", facts->op, 0);
  /* Last, since a name may hold braces itself. */
  g_string_replace(filled, "{tensor}", facts->tensor, 0);
  return g_string_free(filled, FALSE);
}

QsFinding *
qs_cause_explain(QsCause cause, const QsCauseFacts *facts)
{
  g_autofree char *title = fill_in(_(causes[cause].title), facts);
  QsFinding *finding = qs_finding_new(causes[cause].code, causes[cause].severity, title);

  finding->message = fill_in(_(causes[cause].message), facts);
  if (cause <= QS_CAUSE_MIXED_SIGNEDNESS)
    finding->edge_label = g_strdup("s8 ≠ u8");
  return finding;
}
