-- Masks apply when a table is read. This pipeline's own flows see the stored values.
--   sluice group add fraud_team NAME
CREATE FUNCTION card_mask(card STRING) RETURNS STRING
RETURN CASE WHEN is_account_group_member('fraud_team') THEN card ELSE concat('************', right(card, 4)) END;

-- Raw text can hold a card number anywhere and in any spelling, so all of it is hidden.
CREATE FUNCTION raw_mask(raw STRING) RETURNS STRING
RETURN CASE WHEN is_account_group_member('fraud_team') THEN raw END;

CREATE FUNCTION bytes_mask(raw BINARY) RETURNS BINARY
RETURN CASE WHEN is_account_group_member('fraud_team') THEN raw END;
