"""The circuit as an OpenQASM 3 program."""

from edgeproof.arrays import Floats
from edgeproof.models.generative.circuit import Circuit
from edgeproof.models.generative.circuit_groups import CircuitGroups


def write_qasm(circuit: CircuitGroups, parameters: Floats, state: int, steps: int) -> str:
    """Prepare `state`, run it `steps` on, and measure data qubit i into bit i."""
    parts = zip(circuit.parts(parameters), circuit.wires, strict=True)
    bits = format(state, f"0{circuit.data_qubits}b")
    lines = [
        "OPENQASM 3.0;",
        # The standard gates are defined here, because PennyLane refuses any include.
        "gate x a { U(pi, 0, pi) a; gphase(-pi / 2); }",
        "gate ry(t) a { U(t, 0, 0) a; gphase(-t / 2); }",
        "gate rz(t) a { U(0, 0, t) a; gphase(-t / 2); }",
        "gate cx a, b { ctrl @ x a, b; }",
        # Single qubits, because PennyLane cannot load the measurement of part of a register.
        *(f"qubit q{qubit};" for qubit in range(circuit.qubits)),
        *(f"bit c{qubit};" for qubit in range(circuit.data_qubits)),
        *(f"x q{qubit};" for qubit, bit in enumerate(bits) if bit == "1"),
        *(gate for part, wires in parts for gate in _gates(*part, wires, steps)),
        *(f"c{qubit} = measure q{qubit};" for qubit in range(circuit.data_qubits)),
    ]
    return "\n".join(lines) + "\n"


def _gates(circuit: Circuit, parameters: Floats, wires: list[int], steps: int) -> list[str]:
    """V-dagger, Sigma and V, with the circuit's qubits numbered as in `wires`."""
    angles, rates = circuit.split(parameters)
    forward, backward = [], []
    for layer in range(circuit.layers):
        for wire, three in zip(wires, angles[layer].tolist(), strict=True):
            for gate, angle in zip(("rz", "ry", "rz"), three, strict=True):
                forward.append(f"{gate}({angle!r}) q{wire};")
                backward.append(f"{gate}({-angle!r}) q{wire};")
        ring = [f"cx q{wires[control]}, q{wires[to]};" for control, to in circuit.ring(layer)]
        forward += ring
        backward += ring
    turns = zip(wires, (steps * rates).tolist(), strict=True)
    return [*reversed(backward), *(f"rz({angle!r}) q{wire};" for wire, angle in turns), *forward]
