<?xml version="1.0" encoding="UTF-8"?>
<schemalist gettext-domain="quantscope">
  <schema id="io.github.quantscope.Quantscope" path="/io/github/quantscope/Quantscope/">
    <key name="recent-models" type="as">
      <default>[]</default>
      <summary>The URIs of the recent models, the newest first</summary>
    </key>
    <key name="engine" type="s">
      <default>'auto'</default>
      <summary>Where models are measured: auto, builtin, ort, openvino, or own</summary>
    </key>
    <key name="own-engine" type="(ssss)">
      <default>('', '', '', '')</default>
      <summary>The engine that the user has described: its runtime, library, command and provider</summary>
    </key>
    <key name="width" type="i">
      <range min="-1" max="10000"/>
      <default>-1</default>
      <summary>The window’s width, or -1 for the usual</summary>
    </key>
    <key name="height" type="i">
      <range min="-1" max="10000"/>
      <default>-1</default>
      <summary>The window’s height, or -1 for the usual</summary>
    </key>
    <key name="maximized" type="b">
      <default>false</default>
      <summary>Whether the window is maximized</summary>
    </key>
    <key name="side-bar" type="b">
      <default>true</default>
      <summary>Whether the side bar is shown</summary>
    </key>
    <key name="side-bar-width" type="i">
      <range min="-1" max="10000"/>
      <default>-1</default>
      <summary>The side bar’s width, or -1 for the usual</summary>
    </key>
    <key name="inspector" type="b">
      <default>true</default>
      <summary>Whether the inspector is shown</summary>
    </key>
    <key name="inspector-start" type="i">
      <range min="-1" max="10000"/>
      <default>-1</default>
      <summary>The graph’s width beside the inspector, or -1 for the usual</summary>
    </key>
    <key name="results-start" type="i">
      <range min="-1" max="10000"/>
      <default>-1</default>
      <summary>The graph’s height above the results, or -1 for the usual</summary>
    </key>
  </schema>
</schemalist>
