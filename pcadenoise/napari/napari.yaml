name: pcadenoise
display_name: pcadenoise
contributions:
  commands:
    - id: pcadenoise.read
      title: Open a .pcaz file
      python_name: pcadenoise.napari.reader:get_reader
    - id: pcadenoise.denoise
      title: Denoise
      python_name: pcadenoise.napari.widget:DenoiseWidget
  readers:
    - command: pcadenoise.read
      filename_patterns: ["*.pcaz"]
  widgets:
    - command: pcadenoise.denoise
      display_name: Denoise
