// Oversampled readings of the six sensors and of the supply.
#pragma once

#include <avr/sleep.h>

#include "heater.h"

EMPTY_INTERRUPT(ADC_vect);  // Only wakes the processor.

namespace sensors {

constexpr uint8_t OVERSAMPLING = 64;
constexpr uint16_t MAX_COUNT = OVERSAMPLING * 1023U;

constexpr uint8_t BANDGAP_INPUT = 14;
constexpr uint32_t BANDGAP_MV = 1100;
// The bandgap is a weak source, and takes milliseconds to charge the converter's input.
constexpr uint8_t BANDGAP_SETTLING_CONVERSIONS = 32;

struct Sample {
  uint16_t supplyMv;
  uint16_t counts[CHANNELS];
};

typedef void (*Chore)();

uint16_t convert() {
  while (!heater::quiet()) {
  }
  noInterrupts();
  ADCSRA |= _BV(ADSC);
  while (ADCSRA & _BV(ADSC)) {
    // The instruction after `sei` runs before any interrupt, so the wake-up cannot be missed.
    asm volatile("sei\n\tsleep\n\tcli" ::: "memory");
  }
  interrupts();
  return ADC;
}

// The first conversions after a switch still carry charge from the previous input.
uint16_t oversample(uint8_t input, uint8_t dropped, Chore meanwhile) {
  ADMUX = _BV(REFS0) | input;
  uint16_t sum = 0;
  for (uint8_t i = 0; i < dropped + OVERSAMPLING; i++) {
    const uint16_t value = convert();
    if (i >= dropped) sum += value;
    meanwhile();
  }
  return sum;
}

// Takes about 60 ms, in which the serial buffer would overflow if `meanwhile` did not empty it.
Sample read(Chore meanwhile) {
  Sample sample;
  ADCSRA = _BV(ADEN) | _BV(ADIE) | _BV(ADPS2) | _BV(ADPS1) | _BV(ADPS0);
  const uint16_t bandgap = oversample(BANDGAP_INPUT, BANDGAP_SETTLING_CONVERSIONS, meanwhile);
  sample.supplyMv = bandgap ? BANDGAP_MV * OVERSAMPLING * 1024 / bandgap : 0;
  for (uint8_t channel = 0; channel < CHANNELS; channel++) {
    sample.counts[channel] = oversample(channel, 1, meanwhile);
  }
  ADCSRA = 0;  // Left on, it would start a conversion at every sleep.
  return sample;
}

// A digital input that is held between its two levels draws current and adds noise.
void begin() { DIDR0 = _BV(CHANNELS) - 1; }

}  // namespace sensors
