//go:build !purego

#include "textflag.h"

#define K_TEXT_STOPS 0(DX)
#define K_VALUE_STOPS 32(DX)
#define K_CR 64(DX)
#define K_LF 96(DX)
#define K_X1F 128(DX)
#define K_X20 160(DX)
#define K_X01 192(DX)
#define K_X8F 224(DX)
#define K_X9F 256(DX)
#define K_XBF 288(DX)
#define K_XC1 320(DX)
#define K_XDF 352(DX)
#define K_XE0 384(DX)
#define K_XED 416(DX)
#define K_XEF 448(DX)
#define K_XF0 480(DX)
#define K_XF4 512(DX)
#define K_ZERO 544(DX)

#define STORE(mask, bitmap) VPMOVMSKB mask, AX; MOVL AX, (bitmap)(BX*1)

// classifyAVX2 is the twin of classifyPortable, 32 bytes a turn.
// Y0 holds the bytes; Y1, Y2 and Y3 hold the bytes one, two and three before.
// Y14 gathers CRs, and Y15 whatever is not an XML character in UTF-8.
//
// func classifyAVX2(buf *byte, from, to int, maps *bitmaps, lanes *[18][32]byte) (suspect, cr bool)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-42
	MOVQ  buf+0(FP), SI
	MOVQ  from+8(FP), BX
	MOVQ  to+16(FP), CX
	MOVQ  maps+24(FP), DI
	MOVQ  lanes+32(FP), DX
	MOVQ  0(DI), R8
	MOVQ  24(DI), R9
	MOVQ  48(DI), R10
	MOVQ  72(DI), R11
	MOVQ  96(DI), R12
	SHRQ  $3, BX
	SHRQ  $3, CX
	VPXOR Y14, Y14, Y14
	VPXOR Y15, Y15, Y15
	JMP   test

loop:
	VMOVDQU (SI)(BX*8), Y0
	VMOVDQU -1(SI)(BX*8), Y1
	VMOVDQU -3(SI)(BX*8), Y3

	// textStops: a byte is in a set if looking it up there gives it back.
	VMOVDQU  K_TEXT_STOPS, Y4
	VPSHUFB  Y0, Y4, Y4
	VPCMPEQB Y0, Y4, Y4
	STORE(Y4, R8)

	// valueStops, which Y6 keeps
	VMOVDQU  K_VALUE_STOPS, Y6
	VPSHUFB  Y0, Y6, Y6
	VPCMPEQB Y0, Y6, Y6
	STORE(Y6, R9)

	// lineBreaks; Y7 keeps CR and Y8 LF
	VPCMPEQB K_CR, Y0, Y7
	VPCMPEQB K_LF, Y0, Y8
	VPCMPEQB K_CR, Y1, Y4
	VPANDN   Y8, Y4, Y4
	VPOR     Y7, Y4, Y4
	STORE(Y4, R10)
	VPOR     Y7, Y14, Y14

	// columns; Y9 keeps all but continuation bytes, which are lowest when signed
	VPCMPGTB K_XBF, Y0, Y9
	VPANDN   Y9, Y8, Y4
	STORE(Y4, R11)

	// solid
	VPMINUB   K_X20, Y0, Y4
	VPCMPEQB  Y4, Y0, Y4
	VPMOVMSKB Y4, AX
	NOTL      AX
	MOVL      AX, (R12)(BX*1)

	// Control characters other than white space, which is among the valueStops.
	VPMINUB  K_X1F, Y0, Y4
	VPCMPEQB Y4, Y0, Y4
	VPANDN   Y4, Y6, Y4
	VPOR     Y4, Y15, Y15

	// The rest concerns only bytes above ASCII, here or just before.
	VPOR      Y0, Y3, Y4
	VPMOVMSKB Y4, AX
	TESTL     AX, AX
	JZ        next
	VMOVDQU   -2(SI)(BX*8), Y2

	// Continuation bytes must stand exactly where a lead byte asks for them.
	VPSUBUSB K_XBF, Y1, Y4
	VPSUBUSB K_XDF, Y2, Y5
	VPSUBUSB K_XEF, Y3, Y6
	VPOR     Y4, Y5, Y4
	VPOR     Y4, Y6, Y4
	VPCMPEQB K_ZERO, Y4, Y4
	VPXOR    Y9, Y4, Y10

	// C0, C1 and all above F4 never occur.
	VPOR     K_X01, Y0, Y11
	VPCMPEQB K_XC1, Y11, Y4
	VPSUBUSB K_XF4, Y0, Y5
	VPOR     Y4, Y5, Y4
	VPOR     Y4, Y10, Y10

	// Overlong three-byte forms (E0 80..9F) and surrogates (ED A0..BF).
	VPCMPGTB K_X9F, Y0, Y4
	VPCMPEQB K_XE0, Y1, Y5
	VPCMPEQB K_XED, Y1, Y6
	VPANDN   Y5, Y4, Y5
	VPAND    Y6, Y4, Y6
	VPOR     Y5, Y6, Y12

	// Overlong four-byte forms (F0 80..8F) and all past U+10FFFF (F4 90..BF).
	VPCMPGTB K_X8F, Y0, Y4
	VPCMPEQB K_XF0, Y1, Y5
	VPCMPEQB K_XF4, Y1, Y6
	VPANDN   Y5, Y4, Y5
	VPAND    Y6, Y4, Y6
	VPOR     Y5, Y6, Y5
	VPOR     Y5, Y12, Y12

	// U+FFFE and U+FFFF (EF BF BE and EF BF BF).
	VPCMPEQB K_XEF, Y2, Y4
	VPCMPEQB K_XBF, Y1, Y5
	VPCMPEQB K_XBF, Y11, Y6
	VPAND    Y4, Y5, Y4
	VPAND    Y4, Y6, Y4
	VPOR     Y4, Y12, Y12

	VPOR Y10, Y12, Y10
	VPOR Y10, Y15, Y15

next:
	ADDQ $4, BX

test:
	CMPQ   BX, CX
	JLT    loop
	VPTEST Y15, Y15
	SETNE  suspect+40(FP)
	VPTEST Y14, Y14
	SETNE  cr+41(FP)
	VZEROUPPER
	RET
