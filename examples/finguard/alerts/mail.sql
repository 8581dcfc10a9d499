CREATE SINK high_value_mail TYPE email OPTIONS (
  server => secret('finguard', 'smtp'),
  from => '${sender}',
  to => '{{.customer_email}}',
  subject => 'A payment above your limit ({{.alert_id}})',
  template => 'alerts/high_value.html',
  key => 'alert_id');

CREATE FLOW notify_high_value AS INSERT INTO high_value_mail BY NAME
SELECT * FROM STREAM gold.high_value_transactions_alert WHERE customer_email IS NOT NULL;

CREATE SINK fraud_card_mail TYPE email OPTIONS (
  server => secret('finguard', 'smtp'),
  from => '${sender}',
  to => '{{.customer_email}}',
  subject => 'Your card may be compromised ({{.alert_id}})',
  template => 'alerts/fraud_card.html',
  key => 'alert_id');

CREATE FLOW notify_fraud_card AS INSERT INTO fraud_card_mail BY NAME
SELECT * FROM STREAM gold.fraud_card_alert WHERE customer_email IS NOT NULL;
