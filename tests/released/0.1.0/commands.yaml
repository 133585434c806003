inspect qdq.onnx --target ort-x64@1.24 --data samples.npz --fail-on warning --all:
  status: 1
  fields: blocked_groups calibration.samples calibration.source findings findings.code findings.macs findings.message
    findings.nodes findings.other_repairs findings.repair findings.repair.exact findings.repair.kind findings.repair.loss_db
    findings.repair.slower findings.repair.summary findings.repair.tensor findings.severity findings.tensor
    findings.title groups integer_macs macs model.inputs model.inputs.dtype model.inputs.name model.inputs.shape
    model.nodes model.opset model.outputs model.outputs.dtype model.outputs.name model.outputs.shape model.path
    model.producer nodes nodes.fusion nodes.id nodes.macs nodes.name nodes.op nodes.precision nodes.ran
    nodes.runs_as predicted repairs schema target target_note
inspect float.onnx --shape x=1x3x8x8 --default fp16 --target ort-arm64:
  status: 0
  fields: blocked_groups calibration.samples calibration.source findings findings.code findings.macs findings.message
    findings.nodes findings.other_repairs findings.repair findings.severity findings.tensor findings.title
    groups integer_macs macs model.inputs model.inputs.dtype model.inputs.name model.inputs.shape model.nodes
    model.opset model.outputs model.outputs.dtype model.outputs.name model.outputs.shape model.path model.producer
    nodes nodes.fusion nodes.id nodes.macs nodes.name nodes.op nodes.precision nodes.ran nodes.runs_as
    predicted repairs schema target target_note
run qdq.onnx --data samples.npz -o out.npz --emulate avx2-saturation:
  status: 0
  fields: calibration.samples calibration.source emulate latency_ms median_ms model.inputs model.inputs.dtype
    model.inputs.name model.inputs.shape model.nodes model.opset model.outputs model.outputs.dtype model.outputs.name
    model.outputs.shape model.path model.producer output outputs outputs.dtype outputs.name outputs.shape
    repairs samples schema stacked target
run float.onnx --data images --preset unit --no-fuse --threads 2 -o out.npz:
  status: 0
  fields: calibration.samples calibration.source emulate latency_ms median_ms model.inputs model.inputs.dtype
    model.inputs.name model.inputs.shape model.nodes model.opset model.outputs model.outputs.dtype model.outputs.name
    model.outputs.shape model.path model.producer output outputs outputs.dtype outputs.name outputs.shape
    repairs samples schema stacked target
? profile qdq.onnx --target ort-x64 --reference float.onnx --data samples.npz --samples 4 --runs 2 --trace
  out.json --csv out.csv
: status: 0
  fields: calibrated_on_samples calibration.samples calibration.source emulate findings findings.code
    findings.cost_is_noise findings.cost_ms findings.macs findings.message findings.nodes findings.other_repairs
    findings.repair findings.repair.exact findings.repair.kind findings.repair.loss_db findings.repair.slower
    findings.repair.summary findings.repair.tensor findings.severity findings.tensor findings.title isa
    model.inputs model.inputs.dtype model.inputs.name model.inputs.shape model.nodes model.opset model.outputs
    model.outputs.dtype model.outputs.name model.outputs.shape model.path model.producer nodes nodes.builtin_latency_ms
    nodes.id nodes.latency_ms nodes.local_overflow nodes.local_sqnr_db nodes.measured_at nodes.name nodes.op
    nodes.overflow nodes.precision nodes.qdq_ms nodes.ran nodes.spread_ms nodes.sqnr_db nodes.unfused_latency_ms
    peak_macs.float peak_macs.integer random_samples reference repair_saving_ms repaired.latency_ms repaired.spread_ms
    repaired.untimed_ms repairs runs.builtin.latency_ms runs.builtin.measured runs.builtin.overflow runs.builtin.spread_ms
    runs.builtin.sqnr_db runs.builtin.steps runs.builtin.steps.bytes runs.builtin.steps.kernel runs.builtin.steps.latency_ms
    runs.builtin.steps.macs runs.builtin.steps.nodes runs.builtin.steps.op runs.builtin.steps.peak_share
    runs.builtin.steps.spread_ms runs.builtin.steps.work runs.builtin.untimed_ms runs.builtin.work_ms.conversion
    runs.builtin.work_ms.float runs.builtin.work_ms.integer runs.target.latency_ms runs.target.measured
    runs.target.overflow runs.target.spread_ms runs.target.sqnr_db runs.target.steps runs.target.steps.bytes
    runs.target.steps.kernel runs.target.steps.latency_ms runs.target.steps.macs runs.target.steps.nodes
    runs.target.steps.op runs.target.steps.peak_share runs.target.steps.spread_ms runs.target.steps.work
    runs.target.untimed_ms runs.target.work_ms.conversion runs.target.work_ms.float runs.target.work_ms.integer
    runs.unfused.latency_ms runs.unfused.measured runs.unfused.overflow runs.unfused.spread_ms runs.unfused.sqnr_db
    runs.unfused.steps runs.unfused.steps.bytes runs.unfused.steps.kernel runs.unfused.steps.latency_ms
    runs.unfused.steps.macs runs.unfused.steps.nodes runs.unfused.steps.op runs.unfused.steps.peak_share
    runs.unfused.steps.spread_ms runs.unfused.steps.work runs.unfused.untimed_ms runs.unfused.work_ms.conversion
    runs.unfused.work_ms.float runs.unfused.work_ms.integer samples schema target threads timed_runs uncompared
sensitivity float.onnx --data samples.npz --samples 2 --op Conv --memory 64:
  status: 0
  fields: assumed_int8 calibrated_on calibration.samples calibration.source latency_ms model.inputs model.inputs.dtype
    model.inputs.name model.inputs.shape model.nodes model.opset model.outputs model.outputs.dtype model.outputs.name
    model.outputs.shape model.path model.producer nodes nodes.alone_overflow nodes.alone_sqnr_db nodes.gain_db
    nodes.id nodes.op nodes.precision nodes.spared_overflow nodes.spared_sqnr_db nodes.sparing_ms nodes.with
    overflow reference repairs samples schema sqnr_db target
tune float.onnx --data samples.npz --min-sqnr 20 --minimize size -o out.yaml:
  status: 0
  fields: best.assured best.bytes best.config best.held_out.overflow best.held_out.samples best.held_out.sqnr_db
    best.held_out.value best.index best.keeps_budget best.latency_ms best.layers.fp16 best.layers.fp32
    best.layers.int8 best.layers.int8-dynamic best.searched.overflow best.searched.samples best.searched.sqnr_db
    best.searched.value budget calibration.samples calibration.source cancelled candidates candidates.assured
    candidates.bytes candidates.config candidates.held_out candidates.held_out.overflow candidates.held_out.samples
    candidates.held_out.sqnr_db candidates.held_out.value candidates.index candidates.keeps_budget candidates.latency_ms
    candidates.layers.fp16 candidates.layers.fp32 candidates.layers.int8 candidates.layers.int8-dynamic
    candidates.searched.overflow candidates.searched.samples candidates.searched.sqnr_db candidates.searched.value
    metric minimize model.inputs model.inputs.dtype model.inputs.name model.inputs.shape model.nodes model.opset
    model.outputs model.outputs.dtype model.outputs.name model.outputs.shape model.path model.producer
    note output pinned reference reference_accuracy repairs samples schema target threads
tune float.onnx --data samples.npz --labels labels.npy --max-drop 50 -o out.yaml:
  status: 0
  fields: best.assured best.bytes best.config best.held_out.overflow best.held_out.samples best.held_out.sqnr_db
    best.held_out.value best.index best.keeps_budget best.latency_ms best.layers.fp16 best.layers.fp32
    best.layers.int8 best.layers.int8-dynamic best.searched.overflow best.searched.samples best.searched.sqnr_db
    best.searched.value budget calibration.samples calibration.source cancelled candidates candidates.assured
    candidates.bytes candidates.config candidates.held_out.overflow candidates.held_out.samples candidates.held_out.sqnr_db
    candidates.held_out.value candidates.index candidates.keeps_budget candidates.latency_ms candidates.layers.fp16
    candidates.layers.fp32 candidates.layers.int8 candidates.layers.int8-dynamic candidates.searched.overflow
    candidates.searched.samples candidates.searched.sqnr_db candidates.searched.value metric minimize
    model.inputs model.inputs.dtype model.inputs.name model.inputs.shape model.nodes model.opset model.outputs
    model.outputs.dtype model.outputs.name model.outputs.shape model.path model.producer note output pinned
    reference reference_accuracy repairs samples schema target threads
tune float.onnx --data samples.npz --min-agreement 50 --samples 9 -o out.yaml:
  status: 0
  fields: best.assured best.bytes best.config best.held_out.overflow best.held_out.samples best.held_out.sqnr_db
    best.held_out.value best.index best.keeps_budget best.latency_ms best.layers.fp16 best.layers.fp32
    best.layers.int8 best.layers.int8-dynamic best.searched.overflow best.searched.samples best.searched.sqnr_db
    best.searched.value budget calibration.samples calibration.source cancelled candidates candidates.assured
    candidates.bytes candidates.config candidates.held_out.overflow candidates.held_out.samples candidates.held_out.sqnr_db
    candidates.held_out.value candidates.index candidates.keeps_budget candidates.latency_ms candidates.layers.fp16
    candidates.layers.fp32 candidates.layers.int8 candidates.layers.int8-dynamic candidates.searched.overflow
    candidates.searched.samples candidates.searched.sqnr_db candidates.searched.value metric minimize
    model.inputs model.inputs.dtype model.inputs.name model.inputs.shape model.nodes model.opset model.outputs
    model.outputs.dtype model.outputs.name model.outputs.shape model.path model.producer note output pinned
    reference reference_accuracy repairs samples schema target threads
? export float.onnx --default int8 --calibration-data samples.npz --method percentile --percentile 99.9
  --per-channel off --equalization off --smoothing off --bias-correction on --form operators --save-config
  out.yaml -o out.onnx
: status: 0
  fields: bytes calibration.samples calibration.source findings layers.fp16 layers.fp32 layers.int8 layers.int8-dynamic
    model.inputs model.inputs.dtype model.inputs.name model.inputs.shape model.nodes model.opset model.outputs
    model.outputs.dtype model.outputs.name model.outputs.shape model.path model.producer output repairs
    saturation schema
export qdq.onnx --target ort-x64 --repair --saturation rescale -o out.onnx:
  status: 0
  fields: bytes calibration.samples calibration.source errors_left findings layers.fp16 layers.fp32 layers.int8
    layers.int8-dynamic model.inputs model.inputs.dtype model.inputs.name model.inputs.shape model.nodes
    model.opset model.outputs model.outputs.dtype model.outputs.name model.outputs.shape model.path model.producer
    output repairs saturation.cured saturation.nodes saturation.nodes_before schema
export qdq.onnx --target openvino-npu -o out.onnx:
  status: 0
  fields: bytes calibration.samples calibration.source findings layers.fp16 layers.fp32 layers.int8 layers.int8-dynamic
    model.inputs model.inputs.dtype model.inputs.name model.inputs.shape model.nodes model.opset model.outputs
    model.outputs.dtype model.outputs.name model.outputs.shape model.path model.producer output repairs
    saturation schema
render qdq.onnx --color precision --unfold --fold-shapes --dark -o out.svg:
  status: 0
  fields: calibration.samples calibration.source cards height model.inputs model.inputs.dtype model.inputs.name
    model.inputs.shape model.nodes model.opset model.outputs model.outputs.dtype model.outputs.name model.outputs.shape
    model.path model.producer output pages repairs schema width
export float.onnx --default int8 -o out.onnx:
  status: 2
  fields: ''
