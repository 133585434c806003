image_deps = [
  dependency('gdk-pixbuf-2.0'),
  dependency('libtiff-4', version: '>= 4.5'),
  dependency('libwebp'),
  dependency('libwebpdemux'),
]
samples_deps = [config_dep]

samples_lib = static_library(
  'qs-samples',
  files(
    'label-list.c',
    'labels-text.c',
    'labels.c',
    'sample-set.c',
    'samples-find.c',
    'samples.c',
    'images/image-file.c',
    'images/image-memory.c',
    'images/image-orientation.c',
    'images/image-pixbuf.c',
    'images/image-recipe.c',
    'images/image-resize.c',
    'images/image-tiff.c',
    'images/image-webp.c',
    'sources/array-layout.c',
    'sources/arrays.c',
    'sources/images.c',
    'sources/random.c',
  ),
  dependencies: samples_deps + image_deps + [csv_dep],
)

samples_dep = declare_dependency(link_with: samples_lib, dependencies: samples_deps)
