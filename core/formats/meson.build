protobuf_dep = dependency('libprotobuf-c')

onnx_messages = custom_target(
  input: 'onnx.proto',
  output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
  command: [
    find_program('protoc-c', 'protoc'),
    '--proto_path=@CURRENT_SOURCE_DIR@',
    '--c_out=@OUTDIR@',
    '@INPUT@',
  ],
)

json_dep = dependency('json-glib-1.0')

formats_lib = static_library(
  'qs-formats',
  onnx_messages,
  files(
    'array-file.c',
    'atomic-file.c',
    'calibration-file.c',
    'config-glow.c',
    'config-read.c',
    'config-tree.c',
    'config-write.c',
    'image-file.c',
    'image-recipe.c',
    'image-resize.c',
    'labels-text.c',
    'labels.c',
    'npy.c',
    'npz-writer.c',
    'onnx-attribute.c',
    'onnx-encode.c',
    'onnx-function.c',
    'onnx-graph.c',
    'onnx-read.c',
    'onnx-skeleton.c',
    'onnx-source.c',
    'onnx-tensor.c',
    'onnx-type.c',
    'onnx-write.c',
    'ort-profile.c',
    'paths.c',
    'protobuf.c',
    'quoting.c',
    'sample-reader.c',
    'samples-find.c',
    'samples-layout.c',
    'samples-random.c',
    'samples.c',
    'source-file.c',
    'text-file.c',
    'yaml-edit.c',
    'yaml-patch.c',
    'yaml-reader.c',
    'yaml-tree.c',
    'zip.c',
  ),
  dependencies: [
    graph_dep,
    json_dep,
    protobuf_dep,
    dependency('gdk-pixbuf-2.0'),
    dependency('libarchive'),
    dependency('yaml-0.1'),
  ],
)

formats_dep = declare_dependency(link_with: formats_lib, dependencies: graph_dep)
