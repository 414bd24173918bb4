// CRC-16/CCITT-FALSE, for serial lines, the EEPROM and the RAM that outlives a reset.
#pragma once

#include <util/crc16.h>

constexpr uint16_t CRC_START = 0xFFFF;

uint16_t checksum(const void *data, uint8_t size) {
  const uint8_t *bytes = static_cast<const uint8_t *>(data);
  uint16_t crc = CRC_START;
  while (size--) crc = _crc_xmodem_update(crc, *bytes++);
  return crc;
}

// A value that can tell whether it is still what was stored.
template <typename T>
struct Sealed {
  T value;
  uint16_t crc;

  void store(const T &newValue) {
    value = newValue;
    crc = checksum(&value, sizeof value);
  }

  bool intact() const { return crc == checksum(&value, sizeof value); }
};
