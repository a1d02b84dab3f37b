"""A CRC-32, one bit at a time."""


def inputs(rng):
    return (rng.bytes(60_000),)


def run(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0xEDB88320 if crc & 1 else crc >> 1
    return crc ^ 0xFFFFFFFF
