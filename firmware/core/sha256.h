/* SHA-256, as in FIPS 180-4. */
#ifndef OVERDECK_SHA256_H
#define OVERDECK_SHA256_H

#include <stddef.h>
#include <stdint.h>

enum { SHA256_HEX_SIZE = 65 };

typedef struct {
  uint32_t state[8];
  uint64_t length;
  uint8_t block[64];
} Sha256;

void sha256_begin(Sha256 *hash);
void sha256_add(Sha256 *hash, const uint8_t *bytes, size_t length);

/* Ends the hash and writes it in lower case. */
void sha256_hex(Sha256 *hash, char hex[SHA256_HEX_SIZE]);

#endif
