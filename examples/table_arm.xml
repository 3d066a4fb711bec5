<!-- A scene of your own: an arm on a table, a camera above it, and a puck within its reach. -->
<mujoco>
  <worldbody>
    <geom type="plane" size="1 1 .1" rgba=".5 .55 .6 1"/>
    <camera name="above" pos=".1 0 .9"/>
    <body name="arm" pos="0 0 .05">
      <joint name="shoulder" axis="0 0 1" range="-90 90" damping=".1"/>
      <geom type="capsule" fromto="0 0 0 .2 0 0" size=".035" rgba=".9 .5 .1 1"/>
      <body name="hand" pos=".2 0 0">
        <joint name="elbow" axis="0 0 1" range="-120 120" damping=".1"/>
        <geom type="capsule" fromto="0 0 0 .15 0 0" size=".03" rgba=".9 .5 .1 1"/>
      </body>
    </body>
    <body name="puck" pos=".25 .18 .05">
      <joint type="slide" axis="1 0 0" stiffness="5" damping=".5"/>
      <joint type="slide" axis="0 1 0" stiffness="5" damping=".5"/>
      <geom size=".045" mass=".1" rgba=".1 .2 .9 1"/>
    </body>
  </worldbody>
  <actuator>
    <motor name="shoulder" joint="shoulder" gear="5" ctrlrange="-1 1"/>
    <motor name="elbow" joint="elbow" gear="3" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
