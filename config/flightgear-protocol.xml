<?xml version="1.0"?>
<!-- Makes FlightGear send what the "flightgear" preset reads. Copy it to $FG_ROOT/Protocol/reckond.xml.
     Keep the order, and keep the type "double": a float rounds positions by metres. -->
<PropertyList>
  <generic>
    <output>
      <line_separator>newline</line_separator>
      <var_separator>,</var_separator>
      <chunk><type>double</type><format>%.6f</format><node>/sim/time/elapsed-sec</node></chunk>
      <chunk><type>double</type><format>%.10f</format><node>/position/latitude-deg</node></chunk>
      <chunk><type>double</type><format>%.10f</format><node>/position/longitude-deg</node></chunk>
      <chunk><type>double</type><format>%.4f</format><node>/position/altitude-ft</node></chunk>
      <chunk><type>double</type><format>%.4f</format><node>/orientation/roll-deg</node></chunk>
      <chunk><type>double</type><format>%.4f</format><node>/orientation/pitch-deg</node></chunk>
      <chunk><type>double</type><format>%.4f</format><node>/orientation/heading-deg</node></chunk>
      <chunk><type>double</type><format>%.4f</format><node>/velocities/speed-north-fps</node></chunk>
      <chunk><type>double</type><format>%.4f</format><node>/velocities/speed-east-fps</node></chunk>
      <chunk><type>double</type><format>%.4f</format><node>/velocities/speed-down-fps</node></chunk>
    </output>
  </generic>
</PropertyList>
