CREATE TABLE branches (code text PRIMARY KEY, region text NOT NULL);
INSERT INTO branches VALUES ('N1', 'North'), ('S1', 'South');

CREATE TABLE instalments (
    invoice integer,
    part integer,
    payer varchar(16) NOT NULL,
    region text NOT NULL,
    due date NOT NULL,
    amount numeric(12,2) NOT NULL,
    running_total numeric(14,2) NOT NULL,
    PRIMARY KEY (invoice, part)
);
