<?xml version="1.0"?>
<!-- Makes JSBSim send what the "jsbsim" preset reads. Name this file with JSBSim's logdirectivefile option.
     Keep the order. Keep UDP: the TCP output connects and sends nothing.
     Keep the precision: the default of 7 digits rounds positions by metres.
     JSBSim's own "Latitude" column is geocentric, some 20 km from the geodetic one used here. -->
<output name="127.0.0.1" type="SOCKET" protocol="UDP" port="47311" rate="60" precision="15">
  <property> position/lat-geod-deg </property>
  <property> position/long-gc-deg </property>
  <property> position/geod-alt-ft </property>
  <property> attitude/phi-rad </property>
  <property> attitude/theta-rad </property>
  <property> attitude/psi-rad </property>
  <property> velocities/v-north-fps </property>
  <property> velocities/v-east-fps </property>
  <property> velocities/v-down-fps </property>
  <property> velocities/p-rad_sec </property>
  <property> velocities/q-rad_sec </property>
  <property> velocities/r-rad_sec </property>
  <property> velocities/u-fps </property>
  <property> velocities/v-fps </property>
  <property> velocities/w-fps </property>
  <property> accelerations/udot-ft_sec2 </property>
  <property> accelerations/vdot-ft_sec2 </property>
  <property> accelerations/wdot-ft_sec2 </property>
</output>
