package redact

import "regexp"

// A labelType is what a label says about its value.
type labelType struct {
	kind      string
	rule      rule
	anySuffix bool // it counts at the end of any word, as in PGPASSWORD
	ambiguous bool // it is also an ordinary word, such as "key", so its value is checked more strictly
	title     bool // a name follows it after a mere space, as in "Mrs. Lee"
	custom    bool // it is an operator's key, whose value may be anything

	// flags is a command's flag for a password: "-p" if the password is attached to it, "-p="
	// if it may also follow, and "-U%" if it follows a user's name and that separator.
	flags string
	// command matches a command line from the label up to its password.
	command *regexp.Regexp
}

// A rule says what value a label takes. Code compares rules, so their order matters.
type rule uint8

const (
	ruleNone          rule = iota
	rulePassword           // anything: a password has no entropy floor
	ruleToken              // anything assigned, and in a sentence what looks random
	ruleRandom             // only what looks random
	ruleQuery              // the same, and only in a query string or a form
	ruleCode               // a few digits
	ruleAuthorization      // a scheme, which stays, and credentials
	ruleScheme             // credentials, after a space
	ruleCookie             // a list of cookies
	ruleNumber             // a personal number, in groups or not
	ruleName               // a person's name
	ruleMaybeName          // a name, if it is recognisably a person's
	ruleAddress            // a postal address
	ruleMaybeAddress       // an address, if it is recognisably postal
	ruleDate               // a date of birth
	ruleCue                // none, but a number nearby is more likely to be of the kind
	ruleLogin              // a user and a password, together
	ruleIdentifier         // an identifier, which stays

	// These labels name a program or a format that has its own syntax for a secret.
	ruleCommand // in a short flag
	ruleOracle
	ruleChpasswd
	ruleInsert
	rulePutty
	ruleWebKey
)

// variantSuffixes leave a key sensitive when they follow its label, as in password_old.
const variantSuffixes = "value val str string text plain plaintext raw b64 base64 hex data hash digest " +
	"confirm confirmation again repeat old new prod production staging stage dev test live " +
	"primary secondary backup admin root override"

// factSuffixes make a key describe a secret rather than hold it, as in token_type.
const factSuffixes = "id ids uid uuid name names type kind file path dir url uri endpoint arn ref version " +
	"count length len size limit ttl expiry expires expiration at in time date age policy status state " +
	"error code reason scope scopes prefix suffix fingerprint sha256 sha checksum env var source " +
	"provider method user username owner issuer audience etag header service server operator manager"

type entry struct {
	labelType
	names string
}

// builtinLabels lists the labels. The longest match wins, so page_token overrides token.
var builtinLabels = []entry{
	// Secrets.
	{labelType{kind: kindPassword, rule: rulePassword, anySuffix: true}, `password passwd passphrase passwort kennwort storepass keypass
			密码 密碼 パスワード 비밀번호`},
	{labelType{kind: kindPassword, rule: rulePassword}, `passwords passcode pswd psw pword passw psk pre_shared_key
			snmp_server_community community_string secure_string passin_pass passout_pass pass_pass auth_plain
			requirepass masterauth bindpw rootpw userpass userpwd mysql_pass key_string
			db_pass db_pwd db_pw admin_pass root_pass smtp_pass mail_pass redis_pass pg_pass mysql_pwd
			auth_pass become_pass ftp_pass default_pass mnemonic seed_phrase recovery_phrase
			secret_answer security_answer answer_to_the_security_question auth_salt mot_de_passe contraseña contrasena senha wachtwoord hasło parol
			пароль пароля паролем паролю пароле пароли парольная_фраза парольной_фразой
			контрольное_слово кодовое_слово кодовым_словом секретное_слово`},
	{labelType{kind: kindPassword, rule: rulePassword, command: commandPrefix(`sshpass FLAGp(?: )?`)}, `sshpass`},
	{labelType{kind: kindPassword, rule: rulePassword, ambiguous: true}, `pass pwd pw пасс identified_by native_password_by sha2_password_by`},
	{labelType{kind: kindPassword, rule: ruleCode}, `pin pin_code otp totp otp_code mfa_code 2fa_code sms_code
			one_time_code verification_code security_code recovery_code recovery_codes backup_code backup_codes
			access_code cvv cvc cvv2 cvc2 пин пин_код pin_код код_подтверждения код_из_смс код_из_sms
			смс_код sms_код одноразовый_код код_доступа пин_код_карты код_аутентификации код_двухфакторной_аутентификации`},
	{labelType{kind: kindToken, rule: ruleToken, anySuffix: true}, `token`},
	{labelType{kind: kindToken, rule: ruleToken}, `jwt access_tokens api_tokens refresh_tokens auth_tokens
			sonar_login vault_login cargo_login auth_code authorization_code code_verifier client_assertion saml_response
			jsessionid phpsessid sessid connect_sid session_key op_session
			токен токена токеном токену токене токены`},
	{labelType{kind: kindAPIKey, rule: ruleToken, anySuffix: true}, `apikey`},
	{labelType{kind: kindAPIKey, rule: ruleToken}, `api_keys access_key app_key application_key account_key
			auth_key client_key consumer_key license_key licence_key activation_key master_key subscription_key service_key
			service_role_key admin_key write_key deploy_key integration_key pagerduty_routing_key functions_key shared_key developer_key honeycomb_team
			api_ключ api_ключа api_ключом апи_ключ ключ_api ключ_от_api ключом_api ключа_api ключ_доступа ключом_доступа ключа_доступа`},
	{labelType{kind: kindSecret, rule: ruleToken, anySuffix: true}, `secret secretkey`},
	{labelType{kind: kindSecret, rule: ruleToken}, `secret_access_key secret_key_base secret_id signing_key
			encryption_key decryption_key crypto_key aes_key hmac_key jwt_key webhook_key fernet_key unseal_key recovery_key
			credential credentials creds секрет секрета секретом секретный_ключ секретным_ключом
			секретного_ключа ключ_шифрования ключ_подписи ключ_авторизации
			сервисный_ключ ключ_приложения ключ_интеграции ключ_для_доступа лицензионный_ключ jwt_sign jwt_verify jwt_encode jwt_decode
			учётные_данные учётными_данными креды`},
	{labelType{kind: kindPrivateKey, rule: ruleToken}, `private_key priv_key client_key_data
			приватный_ключ закрытый_ключ приватным_ключом закрытым_ключом`},
	{labelType{kind: kindSecret, rule: ruleRandom}, `secrets salt pepper pat tokens oauth unseal signing header_value header_field_value`},
	{labelType{kind: kindSecret, rule: ruleRandom, command: commandPrefix(`AUTH (?:["']?[a-z_-]+ )?|auth\(\B`)}, `auth`},
	{labelType{kind: kindSecret, rule: ruleRandom, ambiguous: true}, `key keys seed ключ ключом ключа`},
	{labelType{kind: kindCookie, rule: ruleRandom, ambiguous: true}, `session session_id sid csrf xsrf crumb сессия`},
	{labelType{kind: kindSignature, rule: ruleRandom}, `signature sig hmac hmac_sha256 signature_256 подпись`},
	{labelType{kind: kindToken, rule: ruleQuery}, `code ticket assertion appid`},
	{labelType{kind: kindToken, rule: ruleAuthorization}, `authorization authorisation authorization_header auth_header`},
	{labelType{kind: kindToken, rule: ruleScheme}, `bearer basic`},
	{labelType{kind: kindCookie, rule: ruleCookie}, `cookie cookies cookie_header куки кука`},

	// Personal data.
	{labelType{kind: kindPhone, rule: ruleNumber}, `phone phones telephone tel mobile cell cellphone fax msisdn whatsapp
			phone_number phone_numbers phone_no mobile_number contact_number cell_number telefon
			контактный_номер телефон телефона телефону телефоном тел моб мобильный сотовый`},
	{labelType{kind: kindPhone, rule: ruleCue}, `call calls called calling dial dialed dialled ring reach reached answering
			sms text texts texted messages_to contact_me my_number my_registered office desk home landline hotline voicemail
			звонить позвонить позвоните перезвонить перезвоните звонок номеру`},
	{labelType{kind: kindCard, rule: ruleCue}, `card cc visa mastercard maestro amex карта карты карту карте картой`},
	{labelType{kind: kindPassport, rule: ruleNumber, ambiguous: true}, `серия`},
	{labelType{kind: kindCard, rule: ruleNumber}, `card_number card_no card_num cc_number cc_num credit_card debit_card pan номер_карты`},
	{labelType{kind: kindIBAN, rule: ruleNumber}, `iban iban_number`},
	{labelType{kind: kindAccount, rule: ruleNumber}, `account_number bank_account bank_account_number расчётный_счёт`},
	{labelType{kind: kindSSN, rule: ruleNumber}, `ssn ssn_number ssn_no social_security social_security_number social_security_no`},
	{labelType{kind: kindSNILS, rule: ruleNumber}, `snils snils_number снилс`},
	{labelType{kind: kindINN, rule: ruleNumber}, `inn inn_number инн инн_кпп инн_фл`},
	{labelType{kind: kindPassport, rule: ruleNumber}, `passport passport_number passport_no passport_num passport_id
			паспорт паспорта паспортом паспорту паспорте загранпаспорт загранпаспорта паспортные_данные`},
	{labelType{kind: kindNational, rule: ruleNumber}, `national_id national_insurance_number nino tax_id tax_number
			taxpayer_id tin itin cpf aadhaar driver_license drivers_license driver's_license driving_licence
			driver_license_number drivers_license_number водительское_удостоверение полис_омс`},
	{labelType{kind: kindName, rule: ruleName}, `first_name last_name full_name middle_name given_name family_name
			surname maiden_name legal_name real_name patronymic fio customer_name patient_name passenger_name
			employee_name contact_name recipient_name person_name holder_name cardholder
			cardholder_name account_holder name_on_card beneficiary_name billing_name shipping_name guest_name my_name his_name her_name your_name
			фио фамилия отчество имя_клиента полное_имя`},
	{labelType{kind: kindName, rule: ruleName, title: true}, `меня_зовут его_зовут её_зовут`},
	{labelType{kind: kindName, rule: ruleMaybeName, title: true, ambiguous: true}, `mr mrs ms dr dear this_is`},
	{labelType{kind: kindName, rule: ruleMaybeName, title: true}, `i_am i'm`},
	{labelType{kind: kindName, rule: ruleMaybeName}, `author author_name signed_off_by authored_by reviewed_by attn автор
			patient passenger employee applicant пациент сотрудник пассажир заявитель`},
	{labelType{kind: kindName, rule: ruleMaybeName, ambiguous: true}, `name display_name customer client recipient beneficiary
			holder contact payer payee имя клиент получатель плательщик покупатель`},
	{labelType{kind: kindBirthDate, rule: ruleDate}, `dob birth_date date_of_birth birthday born born_on
			дата_рождения датой_рождения дату_рождения даты_рождения день_рождения родился родилась д_р`},
	{labelType{kind: kindAddress, rule: ruleAddress}, `street street_address home_address postal_address
			billing_address shipping_address delivery_address mailing_address residential_address
			address1 address2 address_line address_line1 address_line2 zip_code postal_code postcode
			адрес_доставки адрес_регистрации адрес_проживания домашний_адрес почтовый_адрес прописка улица`},
	{labelType{kind: kindAddress, rule: ruleMaybeAddress}, `address addr ship_to line1 zip адрес адресу`},
	{labelType{kind: kindAddress, rule: ruleMaybeAddress, ambiguous: true}, `live_at lives_at live_on lives_on living_at located_at
			moved_to sent_to send_it_to shipped_to ship_it_to deliver_to delivered_to deliver_it_to`},

	// Identifiers, programs and formats.
	{labelType{rule: ruleIdentifier}, `id ids uuid guid order order_number order_no invoice invoice_number tracking
			tracking_number reference ref transaction trace traceparent span request job build run imei iccid serial
			digest checksum hash sha sha1 sha256 sha512 md5 etag commit revision version fingerprint integrity cursor offset
			timestamp nonce kid po sku event message document коммит образ запрос запроса трасса трассы идентификатор
			заказ заказа заказу заявка заявки транзакция накладная
			idempotency_key idempotence_key idempotency_token dedup_key dedupe_key deduplication_key send_key
			cache_key primary_key foreign_key unique_key duplicate_key partition_key sort_key row_key range_key
			hash_key shard_key object_key s3_key routing_key message_key lock_key redis_key issue_key project_key
			public_key pub_key publishable_key host_key kms_key site_key tag_key lookup_key correlation_key
			page_token next_token continuation_token pagination_token sync_token resume_token cursor_token
			client_request_token request_token_id account_sid message_sid call_sid recv_keys gpg_key pgp_key
			existing_secret lock_token lease_token fencing_token cancellation_token max_token unexpected_token
			per_token first_token progress_token eos_token bos_token pad_token stop_token max_tokens input_tokens output_tokens total_tokens
			prompt_tokens completion_tokens status_code error_code exit_code reason_code
			ключ_идемпотентности ключом_идемпотентности публичный_ключ открытый_ключ
			ip_address mac_address remote_address server_address`},
	{labelType{rule: ruleCommand, flags: "-p"}, `mysql mysqldump mysqladmin mysqlsh mariadb mariadb_dump 7z 7za unrar`},
	{labelType{rule: ruleCommand, flags: "-p="}, `mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh
			docker_login podman_login registry_login oc_login az_login cf_login skopeo_login oras_login cypher_shell useradd usermod
			rabbitmqadmin`},
	{labelType{rule: ruleCommand, flags: "-P="}, `sqlcmd bcp osql isql unzip ipmitool mosquitto_pub mosquitto_sub`},
	{labelType{rule: ruleCommand, flags: "-a="}, `redis_cli valkey_cli`},
	{labelType{rule: ruleCommand, flags: "-w="}, `ldapsearch ldapmodify ldapadd ldapwhoami ldapdelete`},
	{labelType{rule: ruleCommand, flags: "-c="}, `snmpwalk snmpget`},
	{labelType{rule: ruleCommand, flags: "-k="}, `openssl_enc`},
	{labelType{rule: ruleCommand, flags: "-U%"}, `smbclient rpcclient`},
	{labelType{rule: ruleCommand, flags: "-u,"}, `lftp`},
	{labelType{rule: ruleOracle}, `sqlplus rman expdp impdp sqlldr oracle_thin`},
	{labelType{rule: ruleCommand, flags: "-N="}, `ssh_keygen`},
	{labelType{rule: ruleCommand, flags: "-t="}, `doctl`},
	{labelType{rule: ruleInsert}, `insert_into`},
	{labelType{rule: ruleChpasswd}, `chpasswd`},
	{labelType{rule: rulePutty}, `private_lines`},
	{labelType{rule: ruleWebKey}, `kty`},
	{labelType{rule: ruleLogin}, `logon logged_in logging_in sign_in signed_in signing_in authenticate
			authenticated get_connection mysql_connect mysqli_connect ftp_login imap_open ldap_bind simple_bind_s pdo логин логином вошёл вошла войти вход входа зашёл зашла доступы учётка учёткой`},
	{labelType{rule: ruleLogin, ambiguous: true}, `tried пробовал попробовал`},
	{labelType{rule: ruleLogin, command: commandPrefix(`LOGIN ARG |login(?: ARG){0,5}? FLAGp `)}, `login`},
	{labelType{command: commandPrefix(`(?i)net use .*?/user:\S+ |net user ARG `)}, `net`},
	{labelType{command: commandPrefix(`xfreerdp.*?/p:`)}, `xfreerdp`},
	{labelType{command: commandPrefix(`htpasswd FLAG\w*(?:n\w*b|b\w*n)\w* ARG |htpasswd FLAG\w*b\w* ARG ARG `)}, `htpasswd`},
	{labelType{command: commandPrefix(`mc alias set ARG ARG ARG `)}, `mc`},
	{labelType{command: commandPrefix(`rabbitmqctl ["']?(?:add_user|change_password|authenticate_user) ARG `)}, `rabbitmqctl`},
}
