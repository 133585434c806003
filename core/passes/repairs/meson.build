passes_sources += files(
)
