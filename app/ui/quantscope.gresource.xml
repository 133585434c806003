<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/io/github/quantscope/Quantscope">
    <file>activity-bar.ui</file>
    <file>config-pane.ui</file>
    <file>finding-group.ui</file>
    <file>findings-pane.ui</file>
    <file>graph-pane.ui</file>
    <file>inspector.ui</file>
    <file>nodes-pane.ui</file>
    <file>profile-pane.ui</file>
    <file>search-box.ui</file>
    <file>sensitivity-pane.ui</file>
    <file>results-pane.ui</file>
    <file>side-pane.ui</file>
    <file>tune-dialog.ui</file>
    <file>window.ui</file>
    <file alias="gtk/help-overlay.ui">help-overlay.ui</file>
    <file>style.css</file>
    <file>dark.css</file>
    <file>high-contrast.css</file>
    <file alias="icons/scalable/apps/io.github.quantscope.Quantscope.svg">io.github.quantscope.Quantscope.svg</file>
  </gresource>
</gresources>
