"""What OpSpecConstantOp may compute, which the grammar does not say. The names are as it spells them, without `Op`."""

_ANYWHERE = """SConvert FConvert SNegate Not IAdd ISub IMul UDiv SDiv UMod SRem SMod ShiftRightLogical
    ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd VectorShuffle CompositeExtract CompositeInsert
    LogicalOr LogicalAnd LogicalNot LogicalEqual LogicalNotEqual Select IEqual INotEqual ULessThan SLessThan
    UGreaterThan SGreaterThan ULessThanEqual SLessThanEqual UGreaterThanEqual SGreaterThanEqual"""
_ON_NUMBERS = "ConvertFToS ConvertSToF ConvertFToU ConvertUToF UConvert Bitcast FNegate FAdd FSub FMul FDiv FRem FMod"
_ON_POINTERS = """ConvertPtrToU ConvertUToPtr GenericCastToPtr PtrCastToGeneric AccessChain InBoundsAccessChain
    PtrAccessChain InBoundsPtrAccessChain"""

ANYWHERE = tuple(_ANYWHERE.split())
# These two need the capability Kernel.
ON_NUMBERS, ON_POINTERS = tuple(_ON_NUMBERS.split()), tuple(_ON_POINTERS.split())
