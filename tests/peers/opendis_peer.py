"""Reads the PDU in one file with opendis and prints it as JSON; writes one of its own to another."""

import json
import sys
from io import BytesIO
from pathlib import Path

from opendis.DataOutputStream import DataOutputStream
from opendis.dis7 import EntityStatePdu
from opendis.PduFactory import createPdu


def parts(vector):
    return [vector.x, vector.y, vector.z]


ours = createPdu(Path(sys.argv[1]).read_bytes())
angles, reckoning = ours.entityOrientation, ours.deadReckoningParameters
read = {
    "position": parts(ours.entityLocation),
    "velocity": parts(ours.entityLinearVelocity),
    "orientation": [angles.psi, angles.theta, angles.phi],
    "acceleration": parts(reckoning.entityLinearAcceleration),
    "spin": parts(reckoning.entityAngularVelocity),
    "algorithm": reckoning.deadReckoningAlgorithm,
    "marking": ours.marking.charactersString(),
    "country": ours.entityType.country,
}
print(json.dumps(read))

theirs = EntityStatePdu()
# opendis leaves the header to its caller.
theirs.exerciseID, theirs.pduType, theirs.protocolFamily, theirs.length = 3, 1, 1, 144
theirs.pduStatus = theirs.entityAppearance = theirs.capabilities = 0
theirs.entityID.entityID = 42
theirs.entityLocation.x, theirs.entityLocation.y, theirs.entityLocation.z = 4627000.0, 119000.0, 4373000.0
theirs.entityLinearVelocity.y = 12.5
theirs.deadReckoningParameters.deadReckoningAlgorithm = 2
theirs.marking.setString("OPENDIS")
written = BytesIO()
theirs.serialize(DataOutputStream(written))
Path(sys.argv[2]).write_bytes(written.getvalue())
