"""The circuit as an OpenQASM 3 program."""

from edgeproof.arrays import Floats
from edgeproof.models.generative.circuit import Circuit


def write_qasm(circuit: Circuit, parameters: Floats, state: int, steps: int) -> str:
    """Prepare `state`, run it `steps` on, and measure data qubit i into bit i."""
    angles, rates = circuit.split(parameters)
    forward, backward = [], []
    for layer in range(circuit.layers):
        for qubit, three in enumerate(angles[layer].tolist()):
            for gate, angle in zip(("rz", "ry", "rz"), three, strict=True):
                forward.append(f"{gate}({angle!r}) q{qubit};")
                backward.append(f"{gate}({-angle!r}) q{qubit};")
        ring = [f"cx q{control}, q{target};" for control, target in circuit.ring(layer)]
        forward += ring
        backward += ring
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
        *reversed(backward),
        *(f"rz({angle!r}) q{qubit};" for qubit, angle in enumerate((steps * rates).tolist())),
        *forward,
        *(f"c{qubit} = measure q{qubit};" for qubit in range(circuit.data_qubits)),
    ]
    return "\n".join(lines) + "\n"
