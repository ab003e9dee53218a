"""Operations that span several nouns, and the steps that workers run for them."""
